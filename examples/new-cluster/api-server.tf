resource "k8sreach_wait" "api" {
  kind       = "APIServer"
  depends_on = [aws_eks_access_policy_association.pipeline]
}

resource "helm_release" "cert_manager" {
  name       = "cert-manager"
  repository = "https://charts.jetstack.io"
  chart      = "cert-manager"
  depends_on = [k8sreach_wait.api]
}
