{{- define "quorate.selector" -}}
app.kubernetes.io/name: quorate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "quorate.labels" -}}
{{ include "quorate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "quorate.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* For objects outside the release's namespace, where releases of the same name could meet. */}}
{{- define "quorate.globalName" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{/* A role and its binding to the operator. Takes root, name, rules and, for a Role, namespace. */}}
{{- define "quorate.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "quorate.labels" .root | nindent 4 }}
rules: {{- include .rules .root | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "quorate.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* Takes a value and its default. Empty if it is false, however that is written. */}}
{{- define "quorate.isOn" -}}
{{- if ternary (last .) (eq (lower (toString (first .))) "true") (or (kindIs "invalid" (first .)) (eq (toString (first .)) "")) }}true{{ end }}
{{- end }}

{{- define "quorate.watchesNodes" -}}
{{ include "quorate.isOn" (list .Values.watchNodes (not (empty .Values.exposedNodeLabels))) }}
{{- end }}

{{- define "quorate.answersPreviews" -}}
{{ include "quorate.isOn" (list .Values.answerPreviews true) }}
{{- end }}

{{/* The names, as JSON. An entry is a name, or has one as in a pod. */}}
{{- define "quorate.pullSecrets" -}}
{{- $names := list }}
{{- range .Values.imagePullSecrets }}
{{- $names = append $names (ternary (dict "name" .) . (kindIs "string" .)).name }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{- define "quorate.monitoringLabels" -}}
{{ merge (dict) (.Values.monitoring.labels | default dict) (include "quorate.labels" . | fromYaml) | toYaml }}
{{- end }}

{{/* Helm drops a value that is null, along with its default. So the defaults stand here again. */}}
{{- define "quorate.fillBlanks" -}}
{{- $defaults := dict
  "image" (dict "repository" "quorate" "pullPolicy" "IfNotPresent")
  "replicas" 1
  "finishNamespaceDeletion" true
  "exposedNodeLabels" (list "topology.kubernetes.io/.*")
  "routeKinds" (list "TLSRoute" "Ingress" "Route")
  "answerPreviews" true
  "maxRollingClusters" 3
  "resyncSeconds" 30
  "logLevel" "info"
  "logFormat" "text"
  "imagePullSecrets" (list)
  "watchNamespaces" (list)
  "env" (list)
  "monitoring" (dict "namespaces" (list) "labels" (dict))
  "crds" (dict "install" true)
  "podLabels" (dict)
  "resources" (dict "requests" (dict "cpu" "20m" "memory" "64Mi")) }}
{{- include "quorate.fill" (list .Values $defaults) }}
{{- end }}

{{/* Takes values and their defaults. `false`, 0 and an empty list are no blanks. */}}
{{- define "quorate.fill" -}}
{{- $values := first . }}
{{- range $key, $default := last . }}
{{- $value := index $values $key }}
{{- if or (kindIs "invalid" $value) (eq (toString $value) "") }}
{{- $_ := set $values $key $default }}
{{- else if and (kindIs "map" $default) (ne $key "resources") }}
{{- include "quorate.fill" (list $value $default) }}
{{- end }}
{{- end }}
{{- end }}
