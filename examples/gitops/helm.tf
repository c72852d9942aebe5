resource "helm_release" "shop" {
  name      = "shop"
  namespace = var.namespace
  chart     = var.chart
  values    = [yamlencode({ image = var.image })]

  # The wait below does this, and names the pod at fault if it fails.
  wait = false
}

resource "k8sreach_wait" "shop" {
  namespace = var.namespace
  name      = helm_release.shop.name
  recheck   = { release = helm_release.shop.metadata.revision }
}
