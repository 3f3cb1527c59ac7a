{{- include "quorate.fillBlanks" . -}}
{{- define "quorate.rules.overrides" -}}
- apiGroups: [quorate.dev]
  resources: [operandoverrides]
  verbs: [get, list, watch]
- apiGroups: [quorate.dev]
  resources: [operandoverrides/status]
  verbs: [update]
{{- if include "quorate.answersPreviews" . }}
- apiGroups: [quorate.dev]
  resources: [changepreviews]
  verbs: [get, list, watch, delete]
- apiGroups: [quorate.dev]
  resources: [changepreviews/status]
  verbs: [update]
# For dry runs, which RBAC cannot tell from writes.
- apiGroups: [quorate.dev]
  resources: [operandoverrides]
  verbs: [create, patch]
{{- end }}
{{- end }}

{{- define "quorate.rules.clusters" -}}
{{ include "quorate.rules.overrides" . }}
- apiGroups: [quorate.dev]
  resources: [kafkaclusters, zookeeperensembles, statefulapps, kafkaconnects]
  verbs: [get, list, watch{{ if include "quorate.answersPreviews" . }}, create, patch{{ end }}]
# The right to finalizers lets a child block its owner's foreground deletion.
- apiGroups: [quorate.dev]
  resources:
    - kafkaclusters/status
    - kafkaclusters/finalizers
    - zookeeperensembles/status
    - zookeeperensembles/finalizers
    - statefulapps/status
    - statefulapps/finalizers
    - kafkaconnects/status
    - kafkaconnects/finalizers
  verbs: [update]
# Patched for the finalizer of whenDeleted: Delete, and created for the Connect workers of a tenant.
- apiGroups: [quorate.dev]
  resources: [kafkatopics]
  verbs: [get, list, watch, create, patch]
# Written for Connect's workers, and for a mirror's source.
- apiGroups: [quorate.dev]
  resources: [kafkausers]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [quorate.dev]
  resources: [kafkatopics/status, kafkausers/status, kafkausers/finalizers]
  verbs: [update]
# Patched for the finalizer that deletes a connector.
- apiGroups: [quorate.dev]
  resources: [kafkaconnectors, kafkamirrors]
  verbs: [get, list, watch, patch{{ if include "quorate.answersPreviews" . }}, create{{ end }}]
- apiGroups: [quorate.dev]
  resources: [kafkaconnectors/status, kafkamirrors/status, kafkamirrors/finalizers]
  verbs: [update]
- apiGroups: [apps]
  resources: [statefulsets, deployments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, create, patch, delete]
{{- if has "TLSRoute" .Values.routeKinds }}
- apiGroups: [gateway.networking.k8s.io]
  resources: [tlsroutes]
  verbs: [get, list, create, patch, delete]
{{- end }}
{{- if has "Ingress" .Values.routeKinds }}
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, create, patch, delete]
{{- end }}
{{- if has "Route" .Values.routeKinds }}
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [get, list, create, patch, delete]
# To give a Route a host.
- apiGroups: [route.openshift.io]
  resources: [routes/custom-host]
  verbs: [create]
{{- end }}
# Under OwnerReferencesPermissionEnforcement, as on OpenShift, adopting any object needs the right to delete it.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch, delete]
# By name only.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, patch, delete]
# Pods and PVCs are created only when their StatefulSet cannot: while a volume is being added, or for a formerPool.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/resize]
  verbs: [patch]
# Deleted only for quorate.dev/replace, for whenScaled: Delete, and if one with a wrong class was never bound.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, watch, create, patch, delete]
# Only for a cluster with layout: Strimzi, to see that Strimzi leaves it alone.
- apiGroups: [kafka.strimzi.io]
  resources: [kafkas]
  verbs: [get]
- apiGroups: [core.strimzi.io]
  resources: [strimzipodsets]
  verbs: [list]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "quorate.rules.nodes" -}}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get{{ if include "quorate.watchesNodes" . }}, list, watch{{ end }}]
{{- end }}

{{/* A namespace that is deleted loses its Role at once, while its topics' and connectors' finalizers wait for the operator.
     Its users are revoked only once the Namespace is seen to be deleted. */}}
{{- define "quorate.rules.leftovers" -}}
- apiGroups: [quorate.dev]
  resources: [kafkatopics, kafkaconnectors, kafkamirrors]
  verbs: [list, watch, patch]
- apiGroups: [quorate.dev]
  resources: [kafkaconnects]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: {{ .Values.watchNamespaces | uniq | toJson }}
  verbs: [get]
{{- end }}

{{/* In its own namespace: the fleet's overrides, the ledger of their spread, and the Lease. */}}
{{- define "quorate.rules.home" -}}
{{ include "quorate.rules.overrides" . }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ print .Release.Name "-rollouts" | quote }}]
  verbs: [get, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Release.Name | quote }}]
  verbs: [get, update]
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "quorate.labels" . | nindent 4 }}
{{- $name := include "quorate.globalName" . }}
{{- include "quorate.grant" (dict "root" . "name" (print .Release.Name "-home") "namespace" .Release.Namespace "rules" "quorate.rules.home") }}
{{- range .Values.watchNamespaces | default (list "") | uniq }}
{{- include "quorate.grant" (dict "root" $ "name" $name "namespace" . "rules" "quorate.rules.clusters") }}
{{- end }}
{{- if or .Values.exposedNodeLabels (include "quorate.watchesNodes" .) }}
{{- include "quorate.grant" (dict "root" . "name" (print $name "-nodes") "namespace" "" "rules" "quorate.rules.nodes") }}
{{- end }}
{{- if and .Values.watchNamespaces (include "quorate.isOn" (list .Values.finishNamespaceDeletion true)) }}
{{- include "quorate.grant" (dict "root" . "name" (print $name "-leftovers") "namespace" "" "rules" "quorate.rules.leftovers") }}
{{- end }}
