action "k8sreach_wait" "shop" {
  config {
    kind      = "Ingress"
    namespace = "shop"
    name      = "shop"

    # Without this, the old pods would answer for an upgrade.
    wait_for_rollout = true
  }
}

resource "helm_release" "shop" {
  name      = "shop"
  namespace = "shop"
  chart     = "./chart"

  lifecycle {
    action_trigger {
      events  = [after_create, after_update]
      actions = [action.k8sreach_wait.shop]
    }
  }
}
