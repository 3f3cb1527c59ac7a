# Copies the topics shop.* from east, with the offsets of the groups that read them, into the cluster of the workers pipes.
# The cluster east must have this namespace in its allowedNamespaces.
apiVersion: quorate.dev/v1
kind: KafkaMirror
metadata:
  name: from-east
spec:
  connect: {name: pipes}
  source:
    cluster: {name: east, namespace: east}
  topics: ['shop\..*']
