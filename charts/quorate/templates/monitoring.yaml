{{- include "quorate.fillBlanks" . -}}
{{- $monitoring := .Values.monitoring }}
{{- if include "quorate.isOn" (list $monitoring.podMonitors false) }}
{{- $watched := ternary (dict "any" true) (dict "matchNames" .Values.watchNamespaces) (empty .Values.watchNamespaces) }}
{{- /* A cluster that was Strimzi's keeps Strimzi's name for the nodes' port. */}}
{{- $monitors := dict
  "operator" (list (include "quorate.selector" . | fromYaml) (list "http") (dict "matchNames" (list .Release.Namespace)))
  "nodes" (list (dict "quorate.dev/node" "true") (list "tcp-9404" "tcp-prometheus") $watched)
  "canaries" (list (dict "quorate.dev/companion" "canary") (list "http") $watched)
  "exporters" (list (dict "quorate.dev/companion" "exporter") (list "http") $watched) }}
{{- range $name, $monitor := $monitors }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ print $.Release.Name "-" $name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "quorate.monitoringLabels" $ | nindent 4 }}
spec:
  selector: {matchLabels: {{ index $monitor 0 | toJson }}}
  namespaceSelector: {{ index $monitor 2 | toJson }}
  podMetricsEndpoints:
    {{- range $port := index $monitor 1 }}
    - port: {{ $port }}
      {{- if ne $name "operator" }}
      # The names that the operator's own series have.
      relabelings:
        - {sourceLabels: [__meta_kubernetes_namespace], targetLabel: resource_namespace}
        - {sourceLabels: [__meta_kubernetes_pod_label_quorate_dev_cluster], targetLabel: resource}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}

{{- if include "quorate.isOn" (list $monitoring.alerts false) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "quorate.monitoringLabels" . | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}

{{- if include "quorate.isOn" (list $monitoring.dashboard false) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ print .Release.Name "-dashboard" | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "quorate.monitoringLabels" . | fromYaml) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  quorate.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
