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
{{- if ternary (last .) (eq (lower (toString (first .))) "true") (kindIs "invalid" (first .)) }}true{{ end }}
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
