# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: kafkaconnectors.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: KafkaConnector
    plural: kafkaconnectors
    singular: kafkaconnector
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.connect.name
      name: Connect
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          A connector on the workers of a KafkaConnect. One that exists already is
          adopted.
        properties:
          spec:
            description: What the connector should be.
            properties:
              class:
                description: The connector's Java class, from one of the workers' plugins.
                maxLength: 255
                minLength: 1
                type: string
              config:
                description: "The connector's settings: strings, numbers, booleans or lists."
                maxProperties: 1000
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                description: >-
                  Settings whose values are in Secrets of this namespace. A new value restarts
                  this connector and its tasks.
                items:
                  properties:
                    key:
                      description: Kafka's key.
                      maxLength: 255
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: Where the value is kept.
                      properties:
                        key:
                          description: The key in that Secret.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: A Secret in this resource's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - key
                  - secretKeyRef
                  type: object
                maxItems: 50
                type: array
              connect:
                description: The workers that run it. Fixed.
                properties:
                  name:
                    description: The name of the `KafkaConnect`.
                    maxLength: 50
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: "Its namespace. Default: this one. A `KafkaConnect` elsewhere must list this namespace in `allowedNamespaces`."
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: "connect is fixed: make another KafkaConnector"
                  rule: self == oldSelf
              connectorName:
                description: "Its name in Connect, under which its offsets are kept. Default: `metadata.name`. Fixed."
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              groups:
                description: >-
                  The consumer groups that the workers get ACLs for, besides a sink's own. An
                  entry that ends in `*` is a prefix.
                items:
                  maxLength: 255
                  minLength: 1
                  type: string
                maxItems: 100
                type: array
              state:
                description: |-
                  `Running` (the default), `Paused` with idle tasks, or `Stopped` with none. Offsets can be changed only while it
                  is `Stopped`.
                enum:
                - Running
                - Paused
                - Stopped
                - null
                nullable: true
                type: string
              tasks:
                description: "The most tasks that it may have, which is `tasks.max`. Default: 1."
                format: int32
                maximum: 1000.0
                minimum: 1.0
                nullable: true
                type: integer
              topics:
                description: |-
                  The topics that the workers get ACLs for. Those in the settings `topics` and
                  `errors.deadletterqueue.topic.name` need not be listed.
                nullable: true
                properties:
                  read:
                    description: The topics that it reads. An entry that ends in `*` is a prefix.
                    items:
                      maxLength: 250
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                  write:
                    description: >-
                      The topics that it writes and, unless it is a tenant's, may create. An entry
                      that ends in `*` is a prefix.
                    items:
                      maxLength: 250
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                type: object
            required:
            - class
            - connect
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw, and what it must remember.
            nullable: true
            properties:
              conditions:
                description: "`Ready` (Kafka has accepted this generation), `Reconciling` and `Stalled`, as kstatus reads them."
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              connectors:
                description: The connectors of this resource. A `KafkaConnector` has one.
                items:
                  properties:
                    acls:
                      description: >-
                        The ACLs that its running config has been given. It keeps them while a new spec
                        is refused.
                      items:
                        type: string
                      type: array
                    cause:
                      description: Why it has failed.
                      nullable: true
                      type: string
                    name:
                      description: Its name in Connect.
                      type: string
                    rejections:
                      description: The attempts to apply a config that the workers have not accepted.
                      nullable: true
                      properties:
                        cause:
                          description: What had gone wrong then.
                          properties:
                            message:
                              description: The cause, with the partition, voter, pod or field named.
                              type: string
                            reason:
                              description: The kind of cause, in one word.
                              type: string
                          required:
                          - message
                          - reason
                          type: object
                        count:
                          description: How many there have been in a row. Each doubles the wait for the next.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        lastTime:
                          description: When the last one was.
                          format: date-time
                          type: string
                        revision:
                          description: A hash of what was tried. Another starts the count again.
                          type: string
                      required:
                      - cause
                      - count
                      - lastTime
                      - revision
                      type: object
                    restarts:
                      description: The latest series of restarts after failures.
                      nullable: true
                      properties:
                        cause:
                          description: What had gone wrong then.
                          properties:
                            message:
                              description: The cause, with the partition, voter, pod or field named.
                              type: string
                            reason:
                              description: The kind of cause, in one word.
                              type: string
                          required:
                          - message
                          - reason
                          type: object
                        count:
                          description: How many there have been in a row. Each doubles the wait for the next.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        lastTime:
                          description: When the last one was.
                          format: date-time
                          type: string
                        revision:
                          description: A hash of what was tried. Another starts the count again.
                          type: string
                      required:
                      - cause
                      - count
                      - lastTime
                      - revision
                      type: object
                    state:
                      description: >-
                        The state of the connector itself. Absent until this resource has created or
                        adopted it.
                      enum:
                      - Running
                      - Paused
                      - Stopped
                      - Failed
                      - Restarting
                      - Unassigned
                      - null
                      nullable: true
                      type: string
                    tasks:
                      description: Its tasks.
                      items:
                        properties:
                          cause:
                            description: Why it has failed. Of many failed tasks, only the first 20 have one.
                            nullable: true
                            type: string
                          id:
                            description: The task's number.
                            format: int32
                            type: integer
                          state:
                            description: Its state.
                            enum:
                            - Running
                            - Paused
                            - Stopped
                            - Failed
                            - Restarting
                            - Unassigned
                            type: string
                          worker:
                            description: The pod that it runs in.
                            nullable: true
                            type: string
                        required:
                        - id
                        - state
                        type: object
                      type: array
                    worker:
                      description: The pod that it runs in.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                type: integer
              offsets:
                description: The answer to `kubectl quorate offsets`, while that waits for it.
                nullable: true
                properties:
                  error:
                    description: Why the request has failed.
                    nullable: true
                    type: string
                  id:
                    description: The request that it answers.
                    type: string
                  json:
                    description: The offsets afterwards, as Connect's JSON.
                    nullable: true
                    type: string
                required:
                - id
                type: object
              restartToken:
                description: The last value of `quorate.dev/restart` that has been acted on.
                nullable: true
                type: string
              warnings:
                description: Problems that block nothing.
                items:
                  properties:
                    message:
                      description: The cause, with the partition, voter, pod or field named.
                      type: string
                    reason:
                      description: The kind of cause, in one word.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
            type: object
        required:
        - spec
        title: KafkaConnector
        type: object
        x-kubernetes-validations:
        - message: "spec.connectorName is fixed, as offsets are kept under it: make another KafkaConnector"
          rule: "(has(self.spec.connectorName) ? self.spec.connectorName : self.metadata.name) == (has(oldSelf.spec.connectorName) ? oldSelf.spec.connectorName : oldSelf.metadata.name)"
    selectableFields:
    - jsonPath: .spec.connect.name
    served: true
    storage: true
    subresources:
      status: {}
