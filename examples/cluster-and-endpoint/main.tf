# A GKE cluster, an application and its URL in one apply. The first plan knows
# neither the cluster's address nor its CA; the provider dials nothing until it does.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    google   = { source = "hashicorp/google" }
  }
}

resource "google_container_cluster" "main" {
  name             = "shop"
  location         = "europe-west1"
  enable_autopilot = true
}

locals {
  host = "https://${google_container_cluster.main.endpoint}"
  ca   = base64decode(google_container_cluster.main.master_auth[0].cluster_ca_certificate)
}

provider "helm" {
  kubernetes = {
    host                   = local.host
    cluster_ca_certificate = local.ca
    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "gke-gcloud-auth-plugin"
    }
  }
}

provider "k8sreach" {
  host                   = local.host
  cluster_ca_certificate = local.ca

  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "gke-gcloud-auth-plugin"
  }
}

resource "helm_release" "podinfo" {
  name       = "podinfo"
  repository = "https://stefanprodan.github.io/podinfo"
  chart      = "podinfo"
  wait       = false
  values     = [yamlencode({ service = { type = "LoadBalancer" } })]
}

resource "k8sreach_wait" "podinfo" {
  name    = helm_release.podinfo.name
  timeout = "20m" # Autopilot has to start a node first
  recheck = { release = helm_release.podinfo.metadata.revision }
}

output "url" {
  value = k8sreach_wait.podinfo.url
}
