# Needs three Secrets:
#   flows-key    key: a random text, as for nifi.yaml
#   flows-admin  username, and a password of at least 12 characters
#   flows-tls    ca.crt; keystore.p12 and truststore.p12, and their password. The certificate is for servers and
#                clients, and has the names *.flows-nifi-nodes.<namespace>.svc and flows-nifi
apiVersion: quorate.dev/v1
kind: StatefulApp
metadata:
  name: flows
spec:
  system: NiFi
  image: apache/nifi:2.6.0
  replicas: 3
  storage:
    size: 10Gi
  zookeeper:
    ensemble:
      name: zk                     # a ZooKeeperEnsemble in this namespace
    chroot: /flows
  health:
    caSecret: flows-tls
    credentialsSecret: flows-admin
  pod:
    volumes:
      - name: tls
        secret: {secretName: flows-tls}
    volumeMounts:
      - {name: tls, mountPath: /etc/nifi-tls, readOnly: true}
    env:
      - name: NIFI_SENSITIVE_PROPS_KEY
        valueFrom:
          secretKeyRef: {name: flows-key, key: key}
      - {name: NIFI_ELECTION_MAX_WAIT, value: 1 min}
      - {name: NIFI_WEB_PROXY_HOST, value: "flows-nifi:8443"}

      - {name: AUTH, value: tls}
      - {name: KEYSTORE_PATH, value: /etc/nifi-tls/keystore.p12}
      - {name: KEYSTORE_TYPE, value: PKCS12}
      - name: KEYSTORE_PASSWORD
        valueFrom:
          secretKeyRef: {name: flows-tls, key: password}
      - {name: TRUSTSTORE_PATH, value: /etc/nifi-tls/truststore.p12}
      - {name: TRUSTSTORE_TYPE, value: PKCS12}
      - name: TRUSTSTORE_PASSWORD
        valueFrom:
          secretKeyRef: {name: flows-tls, key: password}

      # The one user may do anything, and so may any certificate of this CA. Use a CA that signs nothing else.
      - {name: NIFI_SECURITY_USER_AUTHORIZER, value: single-user-authorizer}
      - {name: NIFI_SECURITY_USER_LOGIN_IDENTITY_PROVIDER, value: single-user-provider}
      - name: SINGLE_USER_CREDENTIALS_USERNAME
        valueFrom:
          secretKeyRef: {name: flows-admin, key: username}
      - name: SINGLE_USER_CREDENTIALS_PASSWORD
        valueFrom:
          secretKeyRef: {name: flows-admin, key: password}
