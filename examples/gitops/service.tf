resource "kubernetes_service_v1" "api" {
  metadata {
    name      = "api"
    namespace = var.namespace
  }
  spec {
    type     = "LoadBalancer"
    selector = { app = "api" }
    port {
      name        = "http"
      port        = 80
      target_port = 8080
    }
  }

  wait_for_load_balancer = false
}
