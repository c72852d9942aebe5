resource "k8sreach_wait_object" "certificate" {
  api_version = "cert-manager.io/v1"
  kind        = "Certificate"
  namespace   = "apps"
  name        = "shop"
}
