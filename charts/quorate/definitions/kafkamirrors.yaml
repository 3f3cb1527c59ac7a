# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: kafkamirrors.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: KafkaMirror
    plural: kafkamirrors
    singular: kafkamirror
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.connect.name
      name: Connect
      type: string
    - jsonPath: .status.lag.records
      name: Lag
      type: integer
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
          Copies topics and consumer groups' offsets into the cluster of a KafkaConnect,
          with MirrorMaker 2.
        properties:
          spec:
            description: What is copied, and from where.
            properties:
              alias:
                description: "What MirrorMaker calls the source. Default: the name of `source.cluster`, or else `metadata.name`. Fixed."
                maxLength: 100
                nullable: true
                pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              config:
                description: Further settings of MirrorMaker's connectors. They replace Quorate's defaults.
                maxProperties: 1000
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                description: >-
                  Settings whose values are in Secrets of this namespace. A new value restarts
                  the connectors and their tasks.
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
                description: The workers that run it. Their cluster is the target. Fixed.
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
                - message: "connect is fixed: make another KafkaMirror"
                  rule: self == oldSelf
              connectorName:
                description: |-
                  Its connectors are `<connectorName>.MirrorSourceConnector` and `<connectorName>.MirrorCheckpointConnector`.
                  Default: `<namespace>.<name>`. Fixed.
                maxLength: 210
                nullable: true
                pattern: ^[a-zA-Z0-9][->._a-zA-Z0-9]*$
                type: string
              excludeGroups:
                description: "Groups to leave out. Default: `console-consumer-.*`, `connect-.*` and `__.*`."
                items:
                  maxLength: 1000
                  minLength: 1
                  type: string
                maxItems: 50
                nullable: true
                type: array
              excludeTopics:
                description: Topics to leave out, besides the internal ones.
                items:
                  maxLength: 1000
                  minLength: 1
                  type: string
                maxItems: 50
                type: array
              groups:
                description: |-
                  The consumer groups whose offsets are synced, written like `topics`. `[]` syncs none. Default: every group that
                  reads one of the topics, each with ACLs of its own.
                items:
                  maxLength: 1000
                  minLength: 1
                  type: string
                maxItems: 50
                nullable: true
                type: array
              source:
                description: The cluster to copy from.
                properties:
                  cluster:
                    description: >-
                      A `KafkaCluster` that Quorate runs. Quorate makes the credentials and the ACLs.
                      Give either this or `external`.
                    nullable: true
                    properties:
                      name:
                        description: The name of the `KafkaCluster`.
                        maxLength: 50
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: "Its namespace. Default: this one. A cluster elsewhere must list this namespace in `tenants` or `allowedNamespaces`."
                        maxLength: 63
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  external:
                    description: Any other Kafka.
                    nullable: true
                    properties:
                      bootstrapServers:
                        description: Comma-separated `host:port`.
                        maxLength: 4096
                        minLength: 1
                        type: string
                      sasl:
                        description: "How to log in. Default: no SASL."
                        nullable: true
                        properties:
                          mechanism:
                            description: "`SCRAM-SHA-512`, `SCRAM-SHA-256`, or `PLAIN`, which needs `tls`."
                            enum:
                            - SCRAM-SHA-512
                            - SCRAM-SHA-256
                            - PLAIN
                            type: string
                          passwordFrom:
                            description: Where its password is kept.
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
                          username:
                            description: The user's name.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - mechanism
                        - passwordFrom
                        - username
                        type: object
                      tls:
                        description: "Present (`{}` is enough): the brokers speak TLS."
                        nullable: true
                        properties:
                          caFrom:
                            description: "The CAs to trust, in PEM. Default: the public ones that Java knows."
                            nullable: true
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
                          certificateFrom:
                            description: A client certificate with its chain, in PEM. It needs `keyFrom`.
                            nullable: true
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
                          keyFrom:
                            description: That certificate's key, in PEM and not encrypted.
                            nullable: true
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
                        type: object
                    required:
                    - bootstrapServers
                    type: object
                type: object
              state:
                description: "`Running` (the default), `Paused` or `Stopped`. Only `Stopped` also ends the syncing of offsets."
                enum:
                - Running
                - Paused
                - Stopped
                - null
                nullable: true
                type: string
              targetAlias:
                description: |-
                  What MirrorMaker calls the target. A `Prefixed` mirror leaves out the topics that have this prefix, as they came
                  from there. Default: the name of the workers' cluster, or `target` if that is external or is the source's alias.
                maxLength: 100
                nullable: true
                pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              tasks:
                description: "The most tasks that copy records. Default: 4."
                format: int32
                maximum: 1000.0
                minimum: 1.0
                nullable: true
                type: integer
              topicNames:
                description: "`Same` (the default): a topic has its own name on the target. `Prefixed`: it is `<alias>.<name>`. Fixed."
                enum:
                - Same
                - Prefixed
                - null
                nullable: true
                type: string
              topics:
                description: |-
                  The topics to copy: names, or regular expressions that match a whole name. ACLs follow each one's literal start,
                  and only `.*` gives a wildcard.
                items:
                  maxLength: 1000
                  minLength: 1
                  type: string
                maxItems: 50
                minItems: 1
                type: array
            required:
            - connect
            - source
            - topics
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
              groups:
                description: "Without `spec.groups`: the groups that have been found to read the topics, and that the mirror has ACLs for."
                items:
                  type: string
                type: array
              lag:
                description: >-
                  How far the target is behind. Absent while that cannot be measured, and for an
                  external source.
                nullable: true
                properties:
                  groupsWithoutOffsets:
                    description: |-
                      The first groups that have an offset on the source, and none on the target for the same partition. There they
                      would start where their `auto.offset.reset` says.
                    items:
                      type: string
                    type: array
                  offsets:
                    description: |-
                      The records that the groups would read again if they moved to the target now. Absent if no offsets are synced,
                      or the target is external.
                    format: int64
                    nullable: true
                    type: integer
                  records:
                    description: The records on the source that are not known to have been copied.
                    format: int64
                    type: integer
                required:
                - records
                type: object
              loopFreeGeneration:
                description: The last generation that was `Ready`, and so closes no loop with other mirrors.
                format: int64
                nullable: true
                type: integer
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
        title: KafkaMirror
        type: object
        x-kubernetes-validations:
        - message: "metadata.name becomes part of other names: use at most 50 characters"
          rule: size(self.metadata.name) <= 50
        - message: "the source's alias is fixed, as offsets are kept under it: for the same source, set spec.alias to what it was, and for another, make another KafkaMirror"
          rule: "(has(self.spec.alias) ? self.spec.alias : has(self.spec.source.cluster) ? self.spec.source.cluster.name : self.metadata.name) == (has(oldSelf.spec.alias) ? oldSelf.spec.alias : has(oldSelf.spec.source.cluster) ? oldSelf.spec.source.cluster.name : oldSelf.metadata.name)"
        - message: "spec.source.cluster is fixed, as offsets mean nothing in another cluster: make another KafkaMirror"
          rule: "!has(self.spec.source.cluster) || !has(oldSelf.spec.source.cluster) || self.spec.source.cluster == oldSelf.spec.source.cluster"
        - message: "spec.topicNames is fixed, as the new topics would lack what has been copied: make another KafkaMirror"
          rule: "(has(self.spec.topicNames) ? self.spec.topicNames : 'Same') == (has(oldSelf.spec.topicNames) ? oldSelf.spec.topicNames : 'Same')"
        - message: "spec.connectorName is fixed, as offsets are kept under it: make another KafkaMirror"
          rule: "(has(self.spec.connectorName) ? self.spec.connectorName : '') == (has(oldSelf.spec.connectorName) ? oldSelf.spec.connectorName : '')"
    selectableFields:
    - jsonPath: .spec.connect.name
    served: true
    storage: true
    subresources:
      status: {}
