# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: changepreviews.quorate.dev
spec:
  group: quorate.dev
  names:
    kind: ChangePreview
    plural: changepreviews
    singular: changepreview
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Asks the operator what applying some resources would do. It is answered once,
          changes nothing, and is deleted after ten minutes.
        properties:
          spec:
            description: The resources to preview.
            properties:
              clustersFrom:
                description: |-
                  Previews in other namespaces that have `isPart`. Topics, users, connectors and mirrors are previewed against the
                  `KafkaCluster`s and `KafkaConnect`s in those, in place of the stored ones.
                items:
                  properties:
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: The preview's namespace.
                      type: string
                    uid:
                      description: >-
                        Its `metadata.uid`. Knowing that is the proof of a right to previews in that
                        namespace.
                      type: string
                  required:
                  - name
                  - namespace
                  - uid
                  type: object
                maxItems: 100
                type: array
              deletions:
                description: The resources of this namespace that would be deleted at the same time.
                items:
                  properties:
                    kind:
                      description: The resource's kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
              isPart:
                description: "`true`: it is not answered by itself, and is only for another preview to name."
                type: boolean
              parts:
                description: |-
                  For more than one object can hold: the names of previews in this namespace that have `isPart`. Their resources and
                  deletions are previewed together with this one's, and the answer is spread over all their statuses.
                items:
                  type: string
                maxItems: 100
                type: array
              resources:
                description: >-
                  Whole manifests of clusters, ensembles, apps, workers, overrides, topics,
                  users, connectors and mirrors, all for this namespace.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 100
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            description: What applying them would do.
            nullable: true
            properties:
              conditions:
                description: "`Ready` with an answer, or `Stalled` with the reason why there is none."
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
              effects:
                description: |-
                  One for each resource, and for each that an override among them reaches. Unchanged topics, users,
                  connectors and mirrors have none.
                items:
                  description: What would become of one resource.
                  properties:
                    blocked:
                      description: The restarts that would be blocked as the cluster is now.
                      items:
                        properties:
                          pod:
                            description: The pod's name.
                            type: string
                          reasons:
                            description: Why it would restart.
                            items:
                              type: string
                            type: array
                          zone:
                            description: Its zone, with `zoneAwareness`.
                            nullable: true
                            type: string
                        required:
                        - pod
                        - reasons
                        type: object
                      type: array
                    blockers:
                      description: What the change would wait for.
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
                    changes:
                      default: []
                      description: What would be done with no restart.
                      items:
                        description: Something that would be done with no restart.
                        properties:
                          action:
                            description: What is done.
                            enum:
                            - StartNodes
                            - StopNodes
                            - SetConfig
                            - SetLogLevels
                            - ReloadCertificates
                            - ResizePods
                            - PatchMetadata
                            - GrowVolumes
                            - WriteObject
                            - DeleteObject
                            - RaiseMetadataVersion
                            - ReassignPartitions
                            - CreateTopic
                            - AdoptTopic
                            - AddPartitions
                            - DeleteTopic
                            - KeepTopic
                            - AddAcls
                            - RemoveAcls
                            - SetQuotas
                            - IssueCredentials
                            - RevokeCredentials
                            - CreateConnector
                            - AdoptConnector
                            - ConfigureConnector
                            - SetConnectorState
                            - DeleteConnector
                            type: string
                          message:
                            description: The change in a sentence. Its wording may differ between releases.
                            type: string
                          names:
                            description: >-
                              The pods, keys, loggers, listeners, topics, ACLs or objects that it concerns,
                              up to 100.
                            items:
                              type: string
                            type: array
                          nodes:
                            description: How many nodes it concerns, if that is known.
                            format: uint32
                            minimum: 0.0
                            nullable: true
                            type: integer
                        required:
                        - action
                        - message
                        type: object
                      type: array
                    destructive:
                      default: []
                      description: What would destroy data or access.
                      items:
                        description: A change that destroys data or access.
                        properties:
                          message:
                            description: The loss in a sentence. Its wording may differ between releases.
                            type: string
                          names:
                            description: >-
                              The keys, topics, ACLs, principals, listeners, namespaces or pods that it
                              concerns, up to 100.
                            items:
                              type: string
                            type: array
                          reason:
                            description: What is destroyed.
                            enum:
                            - ClusterDeleted
                            - TopicDeleted
                            - RemoteDataDeleted
                            - RemoteDataOrphaned
                            - ScaledDown
                            - ListenerRemoved
                            - ListenerChanged
                            - AccessRevoked
                            - UserDeleted
                            - ConnectorDeleted
                            - CredentialsRevoked
                            - AclRevoked
                            - CleanupPolicyChanged
                            - CompactedTopicGrown
                            - RetentionShortened
                            - ReplicasLowered
                            - NotChecked
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      type: array
                    fields:
                      default: []
                      description: The fields that differ from the stored resource, up to 100.
                      items:
                        properties:
                          new:
                            description: The value in the manifest, or `<redacted>`. Absent if the field is removed.
                            nullable: true
                            type: string
                          old:
                            description: >-
                              The stored value, or `<redacted>` if it may be a secret. Absent if the field is
                              added.
                            nullable: true
                            type: string
                          path:
                            description: Such as `spec.config[retention.ms]`.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                    isDeleted:
                      default: false
                      description: Whether it would be deleted.
                      type: boolean
                    isNew:
                      description: Whether it does not exist yet.
                      type: boolean
                    kind:
                      description: The resource's kind.
                      type: string
                    live:
                      description: The `message` of each of `changes`.
                      items:
                        type: string
                      type: array
                    moreFields:
                      default: 0
                      description: How many more fields differ.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                    probationSeconds:
                      default: 0
                      description: How many seconds the waves would wait, in all, for `restarts.probation`.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    refusals:
                      description: >-
                        Why it would be refused. For a cluster that is refused, the lists below are
                        empty.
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
                    restarts:
                      description: How many restarts would be needed, blocked ones included.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    takeover:
                      description: "For a new `KafkaCluster` with `layout: Strimzi`. With it, the lists above are filled in even beside `refusals`."
                      nullable: true
                      properties:
                        managedSettings:
                          default: []
                          description: >-
                            The dynamic settings in Kafka whose keys Quorate would manage. They get the
                            values in `settings`.
                          items:
                            description: One value of a key in Kafka's dynamic configuration.
                            properties:
                              key:
                                description: Kafka's key.
                                type: string
                              nodes:
                                description: The ids of the nodes. Empty for the cluster-wide default.
                                items:
                                  format: int32
                                  type: integer
                                type: array
                              value:
                                description: >-
                                  In a cluster's status it is absent if the key was not set. In a preview it is
                                  absent if it may be a secret.
                                nullable: true
                                type: string
                            required:
                            - key
                            type: object
                          type: array
                        settings:
                          additionalProperties:
                            additionalProperties:
                              type: string
                            type: object
                          default: {}
                          description: "By pool: its `config`, over Quorate's own defaults. A key of `configFrom` has the value `<redacted>`."
                          type: object
                        unmanagedSettings:
                          default: []
                          description: The other dynamic settings in Kafka. They would stay as they are.
                          items:
                            description: One value of a key in Kafka's dynamic configuration.
                            properties:
                              key:
                                description: Kafka's key.
                                type: string
                              nodes:
                                description: The ids of the nodes. Empty for the cluster-wide default.
                                items:
                                  format: int32
                                  type: integer
                                type: array
                              value:
                                description: >-
                                  In a cluster's status it is absent if the key was not set. In a preview it is
                                  absent if it may be a secret.
                                nullable: true
                                type: string
                            required:
                            - key
                            type: object
                          type: array
                        unobserved:
                          description: >-
                            Why Kafka could not be asked. The waves, the ISRs, the quorum and the dynamic
                            settings are then not known.
                          nullable: true
                          type: string
                      type: object
                    warnings:
                      description: Problems that would block nothing.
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
                    waves:
                      description: The restarts in order, grouped into waves of pods that restart together.
                      items:
                        items:
                          properties:
                            pod:
                              description: The pod's name.
                              type: string
                            reasons:
                              description: Why it would restart.
                              items:
                                type: string
                              type: array
                            zone:
                              description: Its zone, with `zoneAwareness`.
                              nullable: true
                              type: string
                          required:
                          - pod
                          - reasons
                          type: object
                        type: array
                      type: array
                  required:
                  - blocked
                  - blockers
                  - isNew
                  - kind
                  - live
                  - name
                  - namespace
                  - refusals
                  - restarts
                  - warnings
                  - waves
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation that is answered; -1 until then.
                format: int64
                type: integer
              unchanged:
                description: >-
                  How many topics, users, connectors and mirrors would stay as they are, those of
                  its `parts` included.
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ChangePreview
        type: object
    served: true
    storage: true
    subresources:
      status: {}
