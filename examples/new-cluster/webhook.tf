resource "k8sreach_wait" "cert_manager" {
  kind    = "ValidatingWebhookConfiguration"
  name    = "cert-manager-webhook"
  recheck = { release = helm_release.cert_manager.metadata.revision }
}

resource "helm_release" "issuers" {
  name       = "issuers"
  chart      = "./issuers"
  depends_on = [k8sreach_wait.cert_manager]
}
