resource "k8sreach_wait_object" "release" {
  api_version = "helm.toolkit.fluxcd.io/v2"
  kind        = "HelmRelease"
  namespace   = "apps"
  name        = "shop"
}
