resource "k8sreach_wait" "shop" {
  namespace = var.namespace
  name      = "shop"

  depends_on = [kubernetes_deployment_v1.shop, kubernetes_service_v1.shop]
}

output "url" {
  value = k8sreach_wait.shop.url
}
