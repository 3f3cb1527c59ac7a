# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: kafkausers.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: KafkaUser
    plural: kafkausers
    singular: kafkauser
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster.name
      name: Cluster
      type: string
    - jsonPath: .status.principal
      name: Principal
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
        description: "A principal of a KafkaCluster: its credentials, ACLs and quotas."
        properties:
          spec:
            description: Who the user is, and what it may do.
            properties:
              acls:
                description: All the ACLs of the principal. Any others that it has are removed.
                items:
                  properties:
                    cluster:
                      description: "`true`: the cluster itself. Whoever may `Alter` it can write any ACL."
                      nullable: true
                      type: boolean
                    group:
                      description: A consumer group, or `*` for all.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                    host:
                      description: "The client's IP address, as the broker sees it. Default: `*`."
                      maxLength: 45
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: give one IP address, or *
                        rule: self == '*' || isIP(self)
                    operations:
                      description: What is allowed or denied.
                      items:
                        enum:
                        - All
                        - Read
                        - Write
                        - Create
                        - Delete
                        - Alter
                        - Describe
                        - ClusterAction
                        - DescribeConfigs
                        - AlterConfigs
                        - IdempotentWrite
                        type: string
                      maxItems: 12
                      minItems: 1
                      type: array
                    pattern:
                      description: "`Literal` (the default), or `Prefixed` for every name that starts so."
                      enum:
                      - Literal
                      - Prefixed
                      - null
                      nullable: true
                      type: string
                    permission:
                      description: "`Allow` (the default), or `Deny`, which wins."
                      enum:
                      - Allow
                      - Deny
                      - null
                      nullable: true
                      type: string
                    topic:
                      description: A topic, or `*` for all.
                      maxLength: 249
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: "give a topic's name, or * alone; for a prefix, leave the * out and set pattern: Prefixed"
                        rule: self.matches('^([*]|[-._a-zA-Z0-9]+)$')
                    transactionalId:
                      description: A transactional id, or `*` for all.
                      maxLength: 255
                      minLength: 1
                      nullable: true
                      type: string
                  required:
                  - operations
                  type: object
                  x-kubernetes-validations:
                  - message: "give exactly one of topic, group, transactionalId and cluster: true"
                    rule: "[has(self.topic), has(self.group), has(self.transactionalId), has(self.cluster) && self.cluster].exists_one(given, given)"
                maxItems: 500
                type: array
              authentication:
                description: "How it logs in. Omitted: only ACLs and quotas, for a principal that is made elsewhere."
                nullable: true
                properties:
                  listener:
                    description: "The listener that the Secret's client settings are for. Default: the first with this type of authentication."
                    maxLength: 15
                    nullable: true
                    type: string
                  passwordFrom:
                    description: "Where a password of your own is kept. Default: one is generated."
                    nullable: true
                    properties:
                      key:
                        description: The key in that Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: A Secret in the user's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  type:
                    description: "`Scram` (SCRAM-SHA-512), or `MutualTls` for a certificate from the cluster's CA."
                    enum:
                    - Scram
                    - MutualTls
                    type: string
                required:
                - type
                type: object
                x-kubernetes-validations:
                - message: "passwordFrom goes with the type Scram: remove it"
                  rule: self.type == 'Scram' || !has(self.passwordFrom)
              cluster:
                description: The cluster that it belongs to. Fixed.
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
                x-kubernetes-validations:
                - message: "the cluster is fixed: make another KafkaUser"
                  rule: self == oldSelf
              quotas:
                description: >-
                  All the quotas of the principal, for each broker. Any others that it has are
                  removed.
                nullable: true
                properties:
                  consumerByteRate:
                    description: Bytes read each second.
                    nullable: true
                    x-kubernetes-int-or-string: true
                  controllerMutationRate:
                    description: Partitions created or deleted each second.
                    format: double
                    nullable: true
                    type: number
                  producerByteRate:
                    description: Bytes written each second, such as `10Mi`.
                    nullable: true
                    x-kubernetes-int-or-string: true
                  requestPercentage:
                    description: Time on the request and network threads, where 100 is one whole thread.
                    format: double
                    nullable: true
                    type: number
                type: object
              secretAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for its Secret. They are changed and removed in place.
                type: object
              secretLabels:
                additionalProperties:
                  type: string
                description: Labels for its Secret. They are changed and removed in place.
                type: object
              secretName:
                description: "The Secret to write its credentials and client settings to. Default: `metadata.name`."
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              username:
                description: "The principal is `User:<username>`, or with `MutualTls` `User:CN=<username>`. Default: `metadata.name`. Fixed."
                maxLength: 255
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: "give the name alone: no User: before it, no space around it, and no control character"
                  rule: >-
                    self.matches('^[^[:cntrl:]]+$') && self == self.trim() &&
                    !self.startsWith('User:')
                - message: "*, ANONYMOUS, and names that start with quorate- or CN=quorate- are reserved: choose another"
                  rule: "!self.matches('^(?i:[*]$|anonymous$|(cn=)?quorate-)')"
            required:
            - cluster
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
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                type: integer
              passwordRevision:
                description: |-
                  Changes when Kafka is given a new password. It is a hash keyed with a secret of the cluster, so it reveals
                  nothing about the password.
                nullable: true
                type: string
              principal:
                description: The principal that this resource manages.
                nullable: true
                type: string
              secretName:
                description: The Secret that was written.
                nullable: true
                type: string
              secretRevision:
                description: A hash of the addresses and CAs that the Secret was written for.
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
        title: KafkaUser
        type: object
        x-kubernetes-validations:
        - message: "metadata.name becomes a label's value: use at most 63 characters, and put a longer name in spec.username"
          rule: size(self.metadata.name) <= 63
        - message: "anonymous, and names that start with quorate-, are reserved: set spec.username to another"
          rule: has(self.spec.username) || !self.metadata.name.matches('^(quorate-|anonymous$)')
        - message: "spec.username is fixed: make another KafkaUser"
          rule: "(has(self.spec.username) ? self.spec.username : self.metadata.name) == (has(oldSelf.spec.username) ? oldSelf.spec.username : oldSelf.metadata.name)"
        - message: >-
            with authentication, spec.username takes up to 64 ASCII letters, digits, '.',
            '_', '-' and '@'
          rule: "!has(self.spec.authentication) || !has(self.spec.username) || self.spec.username.matches('^[-._@a-zA-Z0-9]{1,64}$')"
    selectableFields:
    - jsonPath: .spec.cluster.name
    served: true
    storage: true
    subresources:
      status: {}
