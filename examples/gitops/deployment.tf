resource "kubernetes_deployment_v1" "api" {
  metadata {
    name      = "api"
    namespace = var.namespace
  }
  spec {
    selector {
      match_labels = { app = "api" }
    }
    template {
      metadata {
        labels = { app = "api" }
      }
      spec {
        container {
          name  = "api"
          image = var.image
          readiness_probe {
            http_get {
              path = "/"
              port = 8080
            }
          }
        }
      }
    }
  }

  # The wait below does this, and names the pod at fault if it fails.
  wait_for_rollout = false
}

resource "k8sreach_wait" "api" {
  namespace    = var.namespace
  name         = kubernetes_service_v1.api.metadata[0].name
  expect_image = kubernetes_deployment_v1.api.spec[0].template[0].spec[0].container[0].image
}
