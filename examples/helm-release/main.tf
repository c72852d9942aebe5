# A chart, a wait for each of its releases, and a DNS record that no release touches.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    dns      = { source = "hashicorp/dns" }
  }
}

variable "kubeconfig" {
  type    = string
  default = "~/.kube/config"
}

variable "namespace" {
  type    = string
  default = "default"
}

variable "image" {
  type    = string
  default = "nginxinc/nginx-unprivileged:stable"
}

variable "dns_server" {
  type = string
}

variable "zone" {
  type    = string
  default = "example.com."
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}

provider "k8sreach" {
  config_path = var.kubeconfig
}

provider "dns" {
  update {
    server = var.dns_server
  }
}

resource "helm_release" "shop" {
  name      = "shop"
  namespace = var.namespace
  chart     = "${path.module}/chart"
  values    = [yamlencode({ image = var.image })]

  # The wait below does this, and names the pod at fault if it fails.
  wait = false
}

resource "k8sreach_wait" "shop" {
  namespace = helm_release.shop.namespace
  name      = helm_release.shop.name
  recheck   = { release = helm_release.shop.metadata.revision }
}

resource "dns_a_record_set" "shop" {
  zone      = var.zone
  name      = "shop"
  addresses = k8sreach_wait.shop.dns.a
  ttl       = 60
}

output "url" {
  value = k8sreach_wait.shop.url
}
