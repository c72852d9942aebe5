terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
  }
}
