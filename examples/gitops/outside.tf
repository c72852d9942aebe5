# Terraform only states the version. Flux, Argo CD or an operator applies it some time later.
resource "kubernetes_config_map_v1" "web_release" {
  metadata {
    name      = "web-release"
    namespace = var.namespace
  }
  data = { image = var.image }
}

resource "k8sreach_wait" "web" {
  namespace    = var.namespace
  name         = "web"
  expect_image = kubernetes_config_map_v1.web_release.data.image
}
