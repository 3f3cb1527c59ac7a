# Health checks for Quorate's kinds:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file argocd-cm.yaml
data:
  resource.customizations.health.quorate.dev_KafkaCluster: &check |
    local status = obj.status or {}
    local generation = obj.metadata.generation
    local unseen = { status = "Progressing", message = "Waiting for Quorate to see this generation" }
    if status.observedGeneration ~= generation then
      return unseen
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.observedGeneration == generation then
        conditions[condition.type] = condition
      end
    end
    local ready, reconciling, stalled = conditions.Ready or {}, conditions.Reconciling or {}, conditions.Stalled or {}

    local function health(state, condition)
      local message = condition.message
      if message == nil or message == "" then
        message = condition.reason
      end
      return { status = state, message = message }
    end

    if stalled.status == "True" then
      return health("Degraded", stalled)
    end
    -- Nothing is left to do but a restart that waits for a maintenance window or a hold.
    local deferred = conditions.RestartDeferred or {}
    if deferred.status == "True" then
      return health("Suspended", deferred)
    end
    for _, condition in ipairs({ ready, reconciling }) do
      if condition.reason == "Paused" or condition.reason == "Held" then
        return health("Suspended", condition)
      end
    end
    if reconciling.status == "True" then
      return health("Progressing", reconciling)
    end
    if ready.status == nil then
      return unseen
    end
    return health(ready.status == "True" and "Healthy" or "Progressing", ready)
  resource.customizations.health.quorate.dev_ZooKeeperEnsemble: *check
  resource.customizations.health.quorate.dev_StatefulApp: *check
  resource.customizations.health.quorate.dev_OperandOverride: *check
  resource.customizations.health.quorate.dev_KafkaTopic: *check
  resource.customizations.health.quorate.dev_KafkaUser: *check
  resource.customizations.health.quorate.dev_KafkaConnect: *check
  resource.customizations.health.quorate.dev_KafkaConnector: *check
  resource.customizations.health.quorate.dev_KafkaMirror: *check
