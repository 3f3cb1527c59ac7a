# Written by `cargo xtask crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
    helm.sh/resource-policy: keep
  name: kafkaconnects.quorate.dev
spec:
  group: quorate.dev
  names:
    categories:
    - quorate
    kind: KafkaConnect
    plural: kafkaconnects
    singular: kafkaconnect
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Workers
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
          A cluster of Kafka Connect workers, on which KafkaConnectors and KafkaMirrors
          run.
        properties:
          spec:
            description: What the workers should be.
            properties:
              allowedNamespaces:
                description: |-
                  The namespaces whose connectors and mirrors it runs, besides its own. `*` is all of them. Each can use every Secret
                  value and every ACL that any other connector here has.
                items:
                  maxLength: 63
                  pattern: ^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                maxItems: 500
                type: array
              certificates:
                description: "How long the certificates last: `validity` is the console's, and `internalValidity` the workers'."
                nullable: true
                properties:
                  adopted:
                    description: "With `layout: Strimzi`: who renews the two CAs that the cluster had under Strimzi, and when."
                    nullable: true
                    properties:
                      clientsCa:
                        description: >-
                          The CA in `<name>-clients-ca-cert` and `<name>-clients-ca`, which signs for
                          users.
                        nullable: true
                        properties:
                          readOnly:
                            description: |-
                              `true`: the CA is your own, as with Strimzi's `generateCertificateAuthority: false`. Quorate never writes to its
                              Secrets, and warns before it expires. Default: Quorate renews a CA that Strimzi made, with the same key.
                            type: boolean
                          renewalDays:
                            description: "How many days before it expires it is renewed, or the warning comes. At most half of its life counts. Default: 30."
                            format: int32
                            maximum: 36500.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                        type: object
                      clusterCa:
                        description: >-
                          The CA in `<name>-cluster-ca-cert` and `<name>-cluster-ca`, which signs for the
                          nodes and the listeners.
                        nullable: true
                        properties:
                          readOnly:
                            description: |-
                              `true`: the CA is your own, as with Strimzi's `generateCertificateAuthority: false`. Quorate never writes to its
                              Secrets, and warns before it expires. Default: Quorate renews a CA that Strimzi made, with the same key.
                            type: boolean
                          renewalDays:
                            description: "How many days before it expires it is renewed, or the warning comes. At most half of its life counts. Default: 30."
                            format: int32
                            maximum: 36500.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                        type: object
                    type: object
                  clientsCa:
                    description: "A CA of your own that signs listeners' and users' certificates. Default: one that Quorate makes and replaces."
                    nullable: true
                    properties:
                      secretName:
                        description: |-
                          A Secret in this namespace with the CA in `tls.crt` and `tls.key`, or else in `ca.crt` and `ca.key`. Quorate
                          only reads it, and follows its renewal. It cannot be `<name>-clients-ca`, which is Quorate's.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - secretName
                    type: object
                  internalValidity:
                    description: |-
                      How long the certificates of the ports between nodes are valid. A node is restarted when the one that it started
                      with has a quarter of that left. Default: `8760h`.
                    maxLength: 32
                    nullable: true
                    type: string
                  renewBefore:
                    description: |-
                      How long before they expire they are renewed, and how long a replaced clients' CA stays trusted. Default: a
                      third of `validity`.
                    maxLength: 32
                    nullable: true
                    type: string
                  secretAnnotations:
                    additionalProperties:
                      type: string
                    description: >-
                      Annotations for the `-ca-cert` Secret, which clients trust and which has no
                      key. Not for Connect.
                    type: object
                  secretLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      Labels for the `-ca-cert` Secret, which clients trust and which has no key. Not
                      for Connect.
                    type: object
                  validity:
                    description: "How long listeners' and users' certificates are valid. Default: `2160h`."
                    maxLength: 32
                    nullable: true
                    type: string
                type: object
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
              commonAnnotations:
                additionalProperties:
                  type: string
                description: >-
                  Annotations on every object that Quorate creates for the workers. Changing them
                  restarts nothing.
                type: object
              commonLabels:
                additionalProperties:
                  type: string
                description: >-
                  Labels on every object that Quorate creates for the workers. Changing them
                  restarts nothing.
                type: object
              config:
                description: |-
                  The workers' settings: strings, numbers, booleans or lists. Connect reads them at start, so a change needs a rolling
                  restart.
                maxProperties: 1000
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configFrom:
                description: >-
                  Settings of the workers whose values come from Secrets. A new value needs a
                  rolling restart.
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
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - key
                x-kubernetes-list-type: map
              configStorageTopic:
                description: "The topic for the connectors' configs. Fixed once it is accepted. Default: the default group and `.configs`."
                maxLength: 249
                minLength: 1
                nullable: true
                type: string
              console:
                description: |-
                  Present (`{}` is enough): a client certificate for the REST port, in the Secret `<name>-connect-console`. Whoever has
                  it can do all that Connect's API can.
                nullable: true
                properties:
                  networkPolicyPeers:
                    description: "Who may reach the REST port, as in a NetworkPolicy's `from`. If absent or empty: the pods of this namespace."
                    items:
                      properties:
                        ipBlock:
                          properties:
                            cidr:
                              type: string
                            except:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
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
                        podSelector:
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
                    type: array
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
              groupId:
                description: "The workers' group. Fixed once it is accepted. Default: `connect.<namespace>.<name>`, after a tenant's first prefix."
                maxLength: 240
                minLength: 1
                nullable: true
                type: string
              heap:
                description: "The JVM's heap, such as `1Gi`. Default: half of the memory limit (or else the request), at most 31Gi; 1Gi if neither is set."
                nullable: true
                x-kubernetes-int-or-string: true
              image:
                description: "An image laid out like `apache/kafka`. Plugins in its `/opt/kafka/plugins` are found. Default: `apache/kafka:<version>`."
                maxLength: 512
                nullable: true
                pattern: ^\S+$
                type: string
              jvmOptions:
                description: >-
                  Options for the JVM, such as `-XX:MaxGCPauseMillis=50`. Each is one argument.
                  Changing them needs a rolling restart.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 100
                type: array
              listener:
                description: |-
                  With `cluster`: the listener that the workers connect to. Default: one inside Kubernetes, with TLS and a login if
                  there is such a one. That choice is kept while the listener can be used.
                maxLength: 15
                nullable: true
                type: string
              logging:
                description: Log levels, applied live.
                nullable: true
                properties:
                  loggers:
                    description: >-
                      A level (`TRACE`, `DEBUG`, `INFO`, `WARN`, `ERROR`, `FATAL` or `OFF`) for each
                      logger. `root` covers the rest, and is `INFO` by default.
                    maxProperties: 200
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              metrics:
                description: "Present (`{}` is enough): Prometheus metrics on each worker, port 9404. Turning them on or off needs a rolling restart."
                nullable: true
                properties:
                  networkPolicyPeers:
                    description: >-
                      Who may scrape, as in a NetworkPolicy's `from`, besides its own namespace and
                      the chart's `monitoring.namespaces`.
                    items:
                      properties:
                        ipBlock:
                          properties:
                            cidr:
                              type: string
                            except:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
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
                        podSelector:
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
                    type: array
                  rulesFrom:
                    description: |-
                      Your own rules for the JMX exporter, in place of Quorate's: YAML of at most 128 KiB. Adding or removing this field needs a
                      rolling restart. A change of the rules restarts nothing.
                    nullable: true
                    properties:
                      key:
                        description: The key in that ConfigMap.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: A ConfigMap in the cluster's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                type: object
              offsetStorageTopic:
                description: "The topic for the source connectors' offsets. Fixed once it is accepted. Default: the default group and `.offsets`."
                maxLength: 249
                minLength: 1
                nullable: true
                type: string
              paused:
                default: false
                description: "`true`: the operator changes nothing, and only reports."
                type: boolean
              plugins:
                description: |-
                  Connectors, converters and transformations, from images or URLs. Each gets a class loader of its own. Changing them
                  needs a rolling restart.
                items:
                  description: It has exactly one of `image`, `url` and `urlFrom`.
                  properties:
                    image:
                      description: >-
                        An image that has the jars. It needs no shell. Name it by digest, or nodes can
                        get different jars.
                      maxLength: 512
                      nullable: true
                      pattern: ^\S+$
                      type: string
                    name:
                      description: Names its directory, `/quorate/plugins/<name>`.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    path:
                      description: "The directory in `image` under which the jars are, or one jar. Default: every jar in the image."
                      maxLength: 512
                      nullable: true
                      type: string
                    sha256:
                      description: >-
                        The SHA-256 of the download, as `sha256sum` prints it. Required with `url` and
                        `urlFrom`.
                      maxLength: 128
                      nullable: true
                      type: string
                    url:
                      description: >-
                        Where to download a jar, or a `.tgz` or `.zip` of jars, by HTTP or HTTPS. One
                        with credentials or a query goes in `urlFrom`.
                      maxLength: 2048
                      nullable: true
                      type: string
                    urlFrom:
                      description: >-
                        A Secret that has the URL. It is read at each download, so a new value restarts
                        nothing.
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
                  required:
                  - name
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pod:
                description: Additions to each pod, as on a Kafka pool.
                properties:
                  affinity:
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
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
                                    matchFields:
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
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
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
                                    matchFields:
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
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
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
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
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
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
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
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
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
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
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
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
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
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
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
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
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
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  automountServiceAccountToken:
                    nullable: true
                    type: boolean
                  env:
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
                    type: array
                  imagePullSecrets:
                    items:
                      properties:
                        name:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  initContainers:
                    items:
                      properties:
                        args:
                          items:
                            type: string
                          type: array
                        command:
                          items:
                            type: string
                          type: array
                        env:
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
                          type: array
                        envFrom:
                          items:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - name
                                type: object
                              prefix:
                                type: string
                              secretRef:
                                properties:
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - name
                                type: object
                            type: object
                          type: array
                        image:
                          type: string
                        imagePullPolicy:
                          type: string
                        lifecycle:
                          properties:
                            postStart:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            preStop:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            stopSignal:
                              type: string
                          type: object
                        livenessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        name:
                          type: string
                        ports:
                          items:
                            properties:
                              containerPort:
                                format: int32
                                type: integer
                              hostIP:
                                type: string
                              hostPort:
                                format: int32
                                type: integer
                              name:
                                type: string
                              protocol:
                                type: string
                            required:
                            - containerPort
                            type: object
                          type: array
                        readinessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        resizePolicy:
                          items:
                            properties:
                              resourceName:
                                type: string
                              restartPolicy:
                                type: string
                            required:
                            - resourceName
                            - restartPolicy
                            type: object
                          type: array
                        resources:
                          properties:
                            claims:
                              items:
                                properties:
                                  name:
                                    type: string
                                  request:
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            limits:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                            requests:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                          type: object
                        restartPolicy:
                          type: string
                        securityContext:
                          properties:
                            allowPrivilegeEscalation:
                              type: boolean
                            appArmorProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            capabilities:
                              properties:
                                add:
                                  items:
                                    type: string
                                  type: array
                                drop:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            privileged:
                              type: boolean
                            procMount:
                              type: string
                            readOnlyRootFilesystem:
                              type: boolean
                            runAsGroup:
                              format: int64
                              type: integer
                            runAsNonRoot:
                              type: boolean
                            runAsUser:
                              format: int64
                              type: integer
                            seLinuxOptions:
                              properties:
                                level:
                                  type: string
                                role:
                                  type: string
                                type:
                                  type: string
                                user:
                                  type: string
                              type: object
                            seccompProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            windowsOptions:
                              properties:
                                gmsaCredentialSpec:
                                  type: string
                                gmsaCredentialSpecName:
                                  type: string
                                hostProcess:
                                  type: boolean
                                runAsUserName:
                                  type: string
                              type: object
                          type: object
                        startupProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        stdin:
                          type: boolean
                        stdinOnce:
                          type: boolean
                        terminationMessagePath:
                          type: string
                        terminationMessagePolicy:
                          type: string
                        tty:
                          type: boolean
                        volumeDevices:
                          items:
                            properties:
                              devicePath:
                                type: string
                              name:
                                type: string
                            required:
                            - devicePath
                            - name
                            type: object
                          type: array
                        volumeMounts:
                          items:
                            properties:
                              mountPath:
                                type: string
                              mountPropagation:
                                type: string
                              name:
                                type: string
                              readOnly:
                                type: boolean
                              recursiveReadOnly:
                                type: string
                              subPath:
                                type: string
                              subPathExpr:
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          type: array
                        workingDir:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    nullable: true
                    type: string
                  probes:
                    nullable: true
                    properties:
                      liveness:
                        properties:
                          exec:
                            properties:
                              command:
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            format: int32
                            type: integer
                          grpc:
                            properties:
                              port:
                                format: int32
                                type: integer
                              service:
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            properties:
                              host:
                                type: string
                              httpHeaders:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                              scheme:
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            format: int32
                            type: integer
                          periodSeconds:
                            format: int32
                            type: integer
                          successThreshold:
                            format: int32
                            type: integer
                          tcpSocket:
                            properties:
                              host:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            format: int64
                            type: integer
                          timeoutSeconds:
                            format: int32
                            type: integer
                        type: object
                      readiness:
                        properties:
                          exec:
                            properties:
                              command:
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            format: int32
                            type: integer
                          grpc:
                            properties:
                              port:
                                format: int32
                                type: integer
                              service:
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            properties:
                              host:
                                type: string
                              httpHeaders:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                              scheme:
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            format: int32
                            type: integer
                          periodSeconds:
                            format: int32
                            type: integer
                          successThreshold:
                            format: int32
                            type: integer
                          tcpSocket:
                            properties:
                              host:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            format: int64
                            type: integer
                          timeoutSeconds:
                            format: int32
                            type: integer
                        type: object
                      startup:
                        properties:
                          exec:
                            properties:
                              command:
                                items:
                                  type: string
                                type: array
                            type: object
                          failureThreshold:
                            format: int32
                            type: integer
                          grpc:
                            properties:
                              port:
                                format: int32
                                type: integer
                              service:
                                type: string
                            required:
                            - port
                            type: object
                          httpGet:
                            properties:
                              host:
                                type: string
                              httpHeaders:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              path:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                              scheme:
                                type: string
                            required:
                            - port
                            type: object
                          initialDelaySeconds:
                            format: int32
                            type: integer
                          periodSeconds:
                            format: int32
                            type: integer
                          successThreshold:
                            format: int32
                            type: integer
                          tcpSocket:
                            properties:
                              host:
                                type: string
                              port:
                                x-kubernetes-int-or-string: true
                            required:
                            - port
                            type: object
                          terminationGracePeriodSeconds:
                            format: int64
                            type: integer
                          timeoutSeconds:
                            format: int32
                            type: integer
                        type: object
                    type: object
                  securityContext:
                    properties:
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        type: string
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        type: string
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        type: string
                      sysctls:
                        items:
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    nullable: true
                    type: string
                  sidecars:
                    items:
                      properties:
                        args:
                          items:
                            type: string
                          type: array
                        command:
                          items:
                            type: string
                          type: array
                        env:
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
                          type: array
                        envFrom:
                          items:
                            properties:
                              configMapRef:
                                properties:
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - name
                                type: object
                              prefix:
                                type: string
                              secretRef:
                                properties:
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - name
                                type: object
                            type: object
                          type: array
                        image:
                          type: string
                        imagePullPolicy:
                          type: string
                        lifecycle:
                          properties:
                            postStart:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            preStop:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                sleep:
                                  properties:
                                    seconds:
                                      format: int64
                                      type: integer
                                  required:
                                  - seconds
                                  type: object
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                              type: object
                            stopSignal:
                              type: string
                          type: object
                        livenessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        name:
                          type: string
                        ports:
                          items:
                            properties:
                              containerPort:
                                format: int32
                                type: integer
                              hostIP:
                                type: string
                              hostPort:
                                format: int32
                                type: integer
                              name:
                                type: string
                              protocol:
                                type: string
                            required:
                            - containerPort
                            type: object
                          type: array
                        readinessProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        resizePolicy:
                          items:
                            properties:
                              resourceName:
                                type: string
                              restartPolicy:
                                type: string
                            required:
                            - resourceName
                            - restartPolicy
                            type: object
                          type: array
                        resources:
                          properties:
                            claims:
                              items:
                                properties:
                                  name:
                                    type: string
                                  request:
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                            limits:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                            requests:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              type: object
                          type: object
                        restartPolicy:
                          type: string
                        securityContext:
                          properties:
                            allowPrivilegeEscalation:
                              type: boolean
                            appArmorProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            capabilities:
                              properties:
                                add:
                                  items:
                                    type: string
                                  type: array
                                drop:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            privileged:
                              type: boolean
                            procMount:
                              type: string
                            readOnlyRootFilesystem:
                              type: boolean
                            runAsGroup:
                              format: int64
                              type: integer
                            runAsNonRoot:
                              type: boolean
                            runAsUser:
                              format: int64
                              type: integer
                            seLinuxOptions:
                              properties:
                                level:
                                  type: string
                                role:
                                  type: string
                                type:
                                  type: string
                                user:
                                  type: string
                              type: object
                            seccompProfile:
                              properties:
                                localhostProfile:
                                  type: string
                                type:
                                  type: string
                              required:
                              - type
                              type: object
                            windowsOptions:
                              properties:
                                gmsaCredentialSpec:
                                  type: string
                                gmsaCredentialSpecName:
                                  type: string
                                hostProcess:
                                  type: boolean
                                runAsUserName:
                                  type: string
                              type: object
                          type: object
                        startupProbe:
                          properties:
                            exec:
                              properties:
                                command:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            failureThreshold:
                              format: int32
                              type: integer
                            grpc:
                              properties:
                                port:
                                  format: int32
                                  type: integer
                                service:
                                  type: string
                              required:
                              - port
                              type: object
                            httpGet:
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                    type: object
                                  type: array
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                scheme:
                                  type: string
                              required:
                              - port
                              type: object
                            initialDelaySeconds:
                              format: int32
                              type: integer
                            periodSeconds:
                              format: int32
                              type: integer
                            successThreshold:
                              format: int32
                              type: integer
                            tcpSocket:
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                              type: object
                            terminationGracePeriodSeconds:
                              format: int64
                              type: integer
                            timeoutSeconds:
                              format: int32
                              type: integer
                          type: object
                        stdin:
                          type: boolean
                        stdinOnce:
                          type: boolean
                        terminationMessagePath:
                          type: string
                        terminationMessagePolicy:
                          type: string
                        tty:
                          type: boolean
                        volumeDevices:
                          items:
                            properties:
                              devicePath:
                                type: string
                              name:
                                type: string
                            required:
                            - devicePath
                            - name
                            type: object
                          type: array
                        volumeMounts:
                          items:
                            properties:
                              mountPath:
                                type: string
                              mountPropagation:
                                type: string
                              name:
                                type: string
                              readOnly:
                                type: boolean
                              recursiveReadOnly:
                                type: string
                              subPath:
                                type: string
                              subPathExpr:
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          type: array
                        workingDir:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  terminationGracePeriodSeconds:
                    format: int64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  tolerations:
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    items:
                      properties:
                        labelSelector:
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
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                        maxSkew:
                          format: int32
                          type: integer
                        minDomains:
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                  volumeMounts:
                    items:
                      properties:
                        mountPath:
                          type: string
                        mountPropagation:
                          type: string
                        name:
                          type: string
                        readOnly:
                          type: boolean
                        recursiveReadOnly:
                          type: string
                        subPath:
                          type: string
                        subPathExpr:
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                  volumes:
                    items:
                      properties:
                        awsElasticBlockStore:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          properties:
                            cachingMode:
                              type: string
                            diskName:
                              type: string
                            diskURI:
                              type: string
                            fsType:
                              type: string
                            kind:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          properties:
                            readOnly:
                              type: boolean
                            secretName:
                              type: string
                            shareName:
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          properties:
                            monitors:
                              items:
                                type: string
                              type: array
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            secretFile:
                              type: string
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          type: object
                        csi:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            nodePublishSecretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            readOnly:
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            items:
                              items:
                                properties:
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        type: string
                                      fieldPath:
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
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
                                required:
                                - path
                                type: object
                              type: array
                          type: object
                        emptyDir:
                          properties:
                            medium:
                              type: string
                            sizeLimit:
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          properties:
                            volumeClaimTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    creationTimestamp:
                                      format: date-time
                                      type: string
                                    deletionGracePeriodSeconds:
                                      format: int64
                                      type: integer
                                    deletionTimestamp:
                                      format: date-time
                                      type: string
                                    finalizers:
                                      items:
                                        type: string
                                      type: array
                                    generateName:
                                      type: string
                                    generation:
                                      format: int64
                                      type: integer
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    managedFields:
                                      items:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldsType:
                                            type: string
                                          fieldsV1:
                                            type: object
                                          manager:
                                            type: string
                                          operation:
                                            type: string
                                          subresource:
                                            type: string
                                          time:
                                            format: date-time
                                            type: string
                                        type: object
                                      type: array
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                    ownerReferences:
                                      items:
                                        properties:
                                          apiVersion:
                                            type: string
                                          blockOwnerDeletion:
                                            type: boolean
                                          controller:
                                            type: boolean
                                          kind:
                                            type: string
                                          name:
                                            type: string
                                          uid:
                                            type: string
                                        required:
                                        - apiVersion
                                        - kind
                                        - name
                                        - uid
                                        type: object
                                      type: array
                                    resourceVersion:
                                      type: string
                                    selfLink:
                                      type: string
                                    uid:
                                      type: string
                                  type: object
                                spec:
                                  properties:
                                    accessModes:
                                      items:
                                        type: string
                                      type: array
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            x-kubernetes-int-or-string: true
                                          type: object
                                      type: object
                                    selector:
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
                                    storageClassName:
                                      type: string
                                    volumeAttributesClassName:
                                      type: string
                                    volumeMode:
                                      type: string
                                    volumeName:
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          properties:
                            fsType:
                              type: string
                            lun:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            targetWWNs:
                              items:
                                type: string
                              type: array
                            wwids:
                              items:
                                type: string
                              type: array
                          type: object
                        flexVolume:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              type: object
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - driver
                          type: object
                        flocker:
                          properties:
                            datasetName:
                              type: string
                            datasetUUID:
                              type: string
                          type: object
                        gcePersistentDisk:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            pdName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          properties:
                            directory:
                              type: string
                            repository:
                              type: string
                            revision:
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          properties:
                            endpoints:
                              type: string
                            path:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          properties:
                            path:
                              type: string
                            type:
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          properties:
                            pullPolicy:
                              type: string
                            reference:
                              type: string
                          type: object
                        iscsi:
                          properties:
                            chapAuthDiscovery:
                              type: boolean
                            chapAuthSession:
                              type: boolean
                            fsType:
                              type: string
                            initiatorName:
                              type: string
                            iqn:
                              type: string
                            iscsiInterface:
                              type: string
                            lun:
                              format: int32
                              type: integer
                            portals:
                              items:
                                type: string
                              type: array
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            targetPortal:
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                        name:
                          type: string
                        nfs:
                          properties:
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            server:
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          properties:
                            claimName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          properties:
                            fsType:
                              type: string
                            pdID:
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            sources:
                              items:
                                properties:
                                  clusterTrustBundle:
                                    properties:
                                      labelSelector:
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
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        type: string
                                      signerName:
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  downwardAPI:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  type: string
                                                fieldPath:
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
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
                                          required:
                                          - path
                                          type: object
                                        type: array
                                    type: object
                                  secret:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  serviceAccountToken:
                                    properties:
                                      audience:
                                        type: string
                                      expirationSeconds:
                                        format: int64
                                        type: integer
                                      path:
                                        type: string
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                          type: object
                        quobyte:
                          properties:
                            group:
                              type: string
                            readOnly:
                              type: boolean
                            registry:
                              type: string
                            tenant:
                              type: string
                            user:
                              type: string
                            volume:
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          properties:
                            fsType:
                              type: string
                            image:
                              type: string
                            keyring:
                              type: string
                            monitors:
                              items:
                                type: string
                              type: array
                            pool:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          properties:
                            fsType:
                              type: string
                            gateway:
                              type: string
                            protectionDomain:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            sslEnabled:
                              type: boolean
                            storageMode:
                              type: string
                            storagePool:
                              type: string
                            system:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                        secret:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            optional:
                              type: boolean
                            secretName:
                              type: string
                          type: object
                        storageos:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            volumeName:
                              type: string
                            volumeNamespace:
                              type: string
                          type: object
                        vsphereVolume:
                          properties:
                            fsType:
                              type: string
                            storagePolicyID:
                              type: string
                            storagePolicyName:
                              type: string
                            volumePath:
                              type: string
                          required:
                          - volumePath
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                type: object
              replicas:
                default: 2
                description: The number of workers. With one, every task stops while it restarts.
                format: int32
                maximum: 200.0
                minimum: 1.0
                type: integer
              resources:
                description: Requests and limits of the `connect` container.
                properties:
                  claims:
                    items:
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  limits:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
              restarts:
                description: How workers are restarted when they must be. They go one at a time.
                nullable: true
                properties:
                  hold:
                    default: false
                    description: |-
                      `true`: planned restarts wait, and are listed in status. Changes that need no restart go on, and so do repairs
                      of failing pods.
                    type: boolean
                  maxParallel:
                    description: |-
                      For Kafka: the most brokers that restart together, as one wave. Default: a whole zone, or 1 without
                      `zoneAwareness`.
                    format: int32
                    minimum: 1.0
                    nullable: true
                    type: integer
                  probation:
                    description: |-
                      How long a change that needs a restart must run on the first node of a pool, with no container restart, before
                      other nodes get it. `0s` turns that off. Default: `150s`.
                    maxLength: 32
                    nullable: true
                    type: string
                  readyWhileDeferred:
                    description: |-
                      `true`: the resource is `Ready` while nothing is left to do but a restart that waits for `windows` or `hold`, so
                      that Flux and `helm --wait` do not time out. Its nodes then still run the earlier spec, which the condition
                      `RestartDeferred` says. Default: `false`.
                    type: boolean
                  soak:
                    description: "A pause after each wave of a rolling restart, such as `2m`. Default: none."
                    maxLength: 32
                    nullable: true
                    type: string
                  unprotected:
                    description: |-
                      What to do if a restart would interrupt a partition that has no more replicas than its `min.insync.replicas`, or
                      an app's shard that has one copy. `Block`: wait. `Allow`: restart one replica at a time, with a warning.
                      Default: `Block` from three brokers or nodes up.
                    enum:
                    - Block
                    - Allow
                    - null
                    nullable: true
                    type: string
                  windows:
                    description: "A restart for a change begins only while one of these is open. Default: at any time."
                    items:
                      properties:
                        duration:
                          description: How long it stays open, such as `4h`.
                          maxLength: 32
                          type: string
                        schedule:
                          description: When it opens, in the five fields of cron, such as `0 2 * * SAT`.
                          maxLength: 100
                          type: string
                        timeZone:
                          description: "The schedule's time zone, such as `Europe/Berlin`. Default: UTC."
                          maxLength: 64
                          nullable: true
                          type: string
                      required:
                      - duration
                      - schedule
                      type: object
                    maxItems: 20
                    type: array
                type: object
              statusStorageTopic:
                description: "The topic for the states of connectors and tasks. Fixed once it is accepted. Default: the default group and `.status`."
                maxLength: 249
                minLength: 1
                nullable: true
                type: string
              version:
                description: |-
                  The Kafka release of the workers, such as `4.3.1`. Required with `external`. Default: the cluster's, which is followed
                  whenever the cluster is `Ready`.
                maxLength: 32
                nullable: true
                type: string
              zoneAwareness:
                description: "Present (`{}` is enough): new pods prefer the zone with the fewest workers."
                nullable: true
                properties:
                  nodeLabel:
                    default: topology.kubernetes.io/zone
                    description: >-
                      The node label that names the zone. The operator's `--exposed-node-labels` must
                      allow it.
                    maxLength: 317
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw, and what it must remember.
            nullable: true
            properties:
              blockers:
                description: What the operator waits for.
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
              bootstrapServers:
                description: Where the workers connect to Kafka.
                nullable: true
                type: string
              conditions:
                description: |-
                  `Ready` (this generation is in force on every node), `Reconciling` and `Stalled`, as kstatus reads them. A Kafka
                  cluster with a canary also has `Serving`. `RestartDeferred` is there while nothing is left to do but a restart
                  that waits for `restarts.windows` or `restarts.hold`.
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
              identity:
                description: The group and the three topics that the workers use.
                nullable: true
                properties:
                  configStorageTopic:
                    description: The topic for the connectors' configs.
                    type: string
                  groupId:
                    description: The workers' group.
                    type: string
                  offsetStorageTopic:
                    description: The topic for the source connectors' offsets.
                    type: string
                  statusStorageTopic:
                    description: The topic for the states of connectors and tasks.
                    type: string
                required:
                - configStorageTopic
                - groupId
                - offsetStorageTopic
                - statusStorageTopic
                type: object
              nodes:
                description: Every node, by id.
                items:
                  properties:
                    caughtUp:
                      default: false
                      description: "Whether it is up and has caught up: with the quorum, and for a broker in the ISR of each of its partitions."
                      type: boolean
                    id:
                      description: The node's id.
                      format: int32
                      type: integer
                    leaving:
                      description: >-
                        Whether it is being scaled away. It runs until it holds no data and is no
                        longer a voter.
                      type: boolean
                    pendingRestart:
                      description: Why it is due for a restart.
                      items:
                        type: string
                      type: array
                    pod:
                      description: The pod's name.
                      type: string
                    roles:
                      description: What it does.
                      items:
                        enum:
                        - worker
                        type: string
                      type: array
                    votes:
                      description: >-
                        Whether the quorum counts it as a voter. Absent where that is not known, or
                        does not apply.
                      nullable: true
                      type: boolean
                    zone:
                      description: Its zone, with `zoneAwareness`.
                      nullable: true
                      type: string
                  required:
                  - id
                  - pod
                  - roles
                  type: object
                nullable: true
                type: array
              observedGeneration:
                default: -1
                description: >-
                  The generation that this status describes; -1 until the operator has seen the
                  resource.
                format: int64
                type: integer
              overrides:
                description: The overrides that target it, lowest precedence first.
                items:
                  description: An override, in the status of a resource that it targets.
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
                    message:
                      description: Why it waits, or is refused.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: The override's namespace.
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
                    version:
                      description: >-
                        A hash of the spec that this entry is about. Absent once the override no longer
                        targets the resource.
                      nullable: true
                      type: string
                  required:
                  - name
                  - namespace
                  - state
                  type: object
                type: array
              roll:
                description: The operator's record of rolling restarts.
                properties:
                  away:
                    description: >-
                      The nodes whose pods were evicted or deleted outside a wave, and that have not
                      caught up again.
                    items:
                      format: int32
                      type: integer
                    type: array
                  canaryWatches:
                    description: |-
                      Identifies the change whose latest wave began while the canary was healthy. If the canary fails now, the next
                      wave waits.
                    nullable: true
                    type: string
                  futile:
                    description: Restarts that did not clear their reason, and are not repeated.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        podUid:
                          description: The pod that came back.
                          type: string
                        reasons:
                          description: The reasons that it still had.
                          items:
                            type: string
                          type: array
                        since:
                          description: When it was first seen with them after it had finished starting.
                          format: date-time
                          nullable: true
                          type: string
                      required:
                      - id
                      - podUid
                      - reasons
                      type: object
                    type: array
                  lagging:
                    description: The brokers that run but are missing from an ISR, and since when.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        process:
                          description: Identifies the server's process. A new process starts the timer again.
                          type: string
                        since:
                          description: When the timer started.
                          format: date-time
                          type: string
                      required:
                      - id
                      - process
                      - since
                      type: object
                    type: array
                  lastResize:
                    description: >-
                      When `num.io.threads` was last changed on a node. Restarts wait a few seconds
                      after that.
                    format: date-time
                    nullable: true
                    type: string
                  lastWaveEnded:
                    description: When the last wave came back, for `restarts.soak`.
                    format: date-time
                    nullable: true
                    type: string
                  ordered:
                    description: >-
                      The restarts of that wave, and any earlier ones that are not yet in the
                      cluster's history.
                    items:
                      properties:
                        generation:
                          description: The generation of the last change that had been accepted.
                          format: int64
                          nullable: true
                          type: integer
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        pod:
                          description: The pod's name.
                          type: string
                        podUid:
                          description: The uid of the pod that was, or is about to be, deleted.
                          type: string
                        reason:
                          description: Why it restarts.
                          type: string
                        time:
                          description: When its deletion was ordered.
                          format: date-time
                          type: string
                      required:
                      - id
                      - pod
                      - podUid
                      - reason
                      - time
                      type: object
                    type: array
                  probation:
                    description: The nodes that run a new revision, and since when, for `restarts.probation`.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        process:
                          description: Identifies the server's process. A new process starts the timer again.
                          type: string
                        since:
                          description: When the timer started.
                          format: date-time
                          type: string
                      required:
                      - id
                      - process
                      - since
                      type: object
                    type: array
                  restoringUsers:
                    description: >-
                      The brokers whose SCRAM users are being restored, and when that last made
                      progress.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        process:
                          description: Identifies the server's process. A new process starts the timer again.
                          type: string
                        since:
                          description: When the timer started.
                          format: date-time
                          type: string
                      required:
                      - id
                      - process
                      - since
                      type: object
                    type: array
                  resuming:
                    description: |-
                      The brokers that are back, and still have to regain their preferred leaderships or load their coordinators.
                      For Connect: the workers that are back, and when they joined the group.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        process:
                          description: Identifies the server's process. A new process starts the timer again.
                          type: string
                        since:
                          description: When the timer started.
                          format: date-time
                          type: string
                      required:
                      - id
                      - process
                      - since
                      type: object
                    type: array
                  served:
                    description: >-
                      The running processes that have been seen serving. Only these are restarted as
                      hung.
                    items:
                      type: string
                    type: array
                  token:
                    description: The last value of `quorate.dev/restart` on the cluster.
                    nullable: true
                    type: string
                  tokenPods:
                    description: The uids of the pods that have yet to restart for that value.
                    items:
                      type: string
                    type: array
                  unresponsive:
                    description: >-
                      The nodes that do not answer and have dropped out of the cluster, and since
                      when.
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        process:
                          description: Identifies the server's process. A new process starts the timer again.
                          type: string
                        since:
                          description: When the timer started.
                          format: date-time
                          type: string
                      required:
                      - id
                      - process
                      - since
                      type: object
                    type: array
                  wave:
                    description: "The current wave: the nodes that are being restarted together, and have not been seen back."
                    items:
                      properties:
                        id:
                          description: The node's id.
                          format: int32
                          type: integer
                        podUid:
                          description: >-
                            The uid of the pod that was, or is about to be, deleted. Absent if Quorate did
                            not delete it.
                          nullable: true
                          type: string
                        reasons:
                          default: []
                          description: What the restart is meant to clear.
                          items:
                            type: string
                          type: array
                        since:
                          description: When its deletion was last ordered, or its pod found missing.
                          format: date-time
                          nullable: true
                          type: string
                      required:
                      - id
                      type: object
                    type: array
                type: object
              stuckConnectors:
                description: >-
                  The connectors that no worker has started within that time. Restarts do not
                  wait for them.
                items:
                  type: string
                type: array
              tasksIdleSince:
                description: >-
                  Since when some connector or task has been waiting for a worker. Restarts wait
                  for it, for a minute at most.
                format: date-time
                nullable: true
                type: string
              unloadableConnectors:
                description: >-
                  The connectors that failed for a class or a setting before the change under way
                  began, and so not because of it.
                items:
                  type: string
                type: array
              url:
                description: >-
                  The REST API. It takes only clients with a certificate, which `spec.console`
                  gives.
                nullable: true
                type: string
              warnings:
                description: Problems that block nothing yet.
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
        title: KafkaConnect
        type: object
        x-kubernetes-validations:
        - message: "metadata.name becomes part of Service names: use at most 42 lower-case letters, digits and hyphens, starting with a letter"
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,40}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
