{{- include "quorate.fillBlanks" . -}}
{{- if include "quorate.isOn" (list .Values.crds.install true) }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
