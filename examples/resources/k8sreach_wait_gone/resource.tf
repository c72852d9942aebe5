resource "helm_release" "controller" {
  name       = "aws-load-balancer-controller"
  namespace  = "kube-system"
  repository = "https://aws.github.io/eks-charts"
  chart      = "aws-load-balancer-controller"
  values     = [yamlencode({ clusterName = var.cluster_name })]
}

# Destroyed after the shop and before the controller. Also list here whatever the
# controller needs in order to work, such as its nodes and its IAM policy.
resource "k8sreach_wait_gone" "balancers" {
  namespace  = "shop"
  depends_on = [helm_release.controller]
}

resource "helm_release" "shop" {
  name       = "shop"
  namespace  = "shop"
  chart      = "./chart"
  depends_on = [k8sreach_wait_gone.balancers]
}
