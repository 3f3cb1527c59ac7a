# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: operandoverrides.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: OperandOverride
    plural: operandoverrides
    singular: operandoverride
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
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
          Changes the image or variables of containers that Quorate runs. In the
          operator's namespace it applies to every namespace that the operator watches; anywhere
          else, only to its own.
        properties:
          spec:
            description: What to change, and where.
            properties:
              containers:
                description: The containers and init containers to change, your own sidecars included.
                items:
                  properties:
                    env:
                      description: Each replaces the whole variable of that name, in place. New names go last.
                      items:
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            properties:
                              configMapKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                - name
                                type: object
                              fieldRef:
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                                type: object
                              resourceFieldRef:
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    nullable: true
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    type: string
                                required:
                                - resource
                                type: object
                              secretKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                - name
                                type: object
                            type: object
                        required:
                        - name
                        type: object
                      maxItems: 200
                      type: array
                    image:
                      description: Replaces its image.
                      maxLength: 512
                      nullable: true
                      pattern: ^\S+$
                      type: string
                    name:
                      description: >-
                        The container's name, such as `kafka`, `zookeeper`, `app`, `connect`, `canary`,
                        `admin-server`, `exporter` or `install-launcher`.
                      maxLength: 63
                      minLength: 1
                      type: string
                    unsetEnv:
                      description: The variables to remove. Those of the image itself cannot be.
                      items:
                        type: string
                      maxItems: 200
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              target:
                description: "The resources to change. Default: all that an override in this namespace can reach."
                nullable: true
                properties:
                  kind:
                    description: Only resources of this kind.
                    enum:
                    - KafkaCluster
                    - ZooKeeperEnsemble
                    - StatefulApp
                    - KafkaConnect
                    - null
                    nullable: true
                    type: string
                  name:
                    description: Only resources of this name.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  pool:
                    description: >-
                      Only the nodes of this pool, and so not the canary, the admin server or the
                      exporter.
                    maxLength: 40
                    minLength: 1
                    nullable: true
                    type: string
                  selector:
                    description: Only resources with these labels.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give either name or selector, not both
                  rule: "!(has(self.name) && has(self.selector))"
            required:
            - containers
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the override has reached.
            nullable: true
            properties:
              conditions:
                description: |-
                  `Ready` (this generation is in force on all that it targets), `Reconciling` and `Stalled`, as kstatus reads them.
                  `RestartDeferred` is there while it waits for nothing but its targets' `restarts.windows` or `restarts.hold`.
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
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                type: integer
              reached:
                description: >-
                  The resources that it targets, the unfinished ones first. At most 200 are
                  listed.
                items:
                  properties:
                    containers:
                      description: The container names that matched.
                      items:
                        type: string
                      type: array
                    deferred:
                      description: >-
                        Whether it is `Waiting` only for the resource's `restarts.windows` or
                        `restarts.hold`.
                      type: boolean
                    kind:
                      description: The resource's kind.
                      enum:
                      - KafkaCluster
                      - ZooKeeperEnsemble
                      - StatefulApp
                      - KafkaConnect
                      type: string
                    message:
                      description: Why it waits, or is refused.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    shadowed:
                      description: The images and variables that an override of higher precedence sets instead.
                      items:
                        type: string
                      type: array
                    state:
                      description: How far the change has come on this resource.
                      enum:
                      - Refused
                      - Failing
                      - Rolling
                      - Waiting
                      - InForce
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  - state
                  type: object
                type: array
              warnings:
                description: >-
                  Container names that match nothing, and images or variables that an override of
                  higher precedence sets instead.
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
        title: OperandOverride
        type: object
    served: true
    storage: true
    subresources:
      status: {}
