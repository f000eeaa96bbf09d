{{/*
The resources of every container, with the memory limit `auto` worked out. Whoever has changed the memory request gets no
limit unless they give one, since a pod whose request is above its limit is refused. Nor does an embedded worker,
whose Temporal shares the container. Commands share it too, and to kill an update halfway is worse than to have no limit,
so neither does a worker that has hooks or more than four slots.
*/}}
{{- define "rebootq.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $limits := $resources.limits | default dict }}
{{- if eq (toString $limits.memory) "auto" }}
{{- $settings := include "rebootq.settings" . | fromJson }}
{{- $slots := toString (($settings.limits | default dict).maxConcurrent | default 1) }}
{{- $shared := or (include "rebootq.embedded" .) $settings.hooks (not (has $slots (list "1" "2" "3" "4"))) }}
{{- range $settings.pools }}{{ $shared = or $shared .hooks }}{{ end }}
{{- if and (eq (toString ($resources.requests | default dict).memory) "512Mi") (not $shared) }}
{{- $_ := set $limits "memory" "1Gi" }}
{{- else }}
{{- $_ := unset $limits "memory" }}
{{- end }}
{{- end }}
{{- if not $limits }}{{ $_ := unset $resources "limits" }}{{ end }}
{{- toJson $resources }}
{{- end -}}
