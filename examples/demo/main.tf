# A LoadBalancer, a NodePort and an Ingress, each put into DNS as soon as it answers.
# "make demo" applies this to a local cluster.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
    dns      = { source = "hashicorp/dns" }
  }
}

variable "kubeconfig" {
  type = string
}

variable "dns_server" {
  type = string
}

provider "k8sreach" {
  config_path = var.kubeconfig
}

provider "dns" {
  update {
    server = var.dns_server
  }
}

resource "k8sreach_wait" "load_balancer" {
  namespace = "shop"
  name      = "api"
}

resource "k8sreach_wait" "node_port" {
  namespace = "shop"
  name      = "admin"
}

resource "k8sreach_wait" "ingress" {
  kind      = "Ingress"
  namespace = "shop"
  name      = "storefront"
}

resource "dns_a_record_set" "api" {
  zone      = "shop.test."
  name      = "api"
  addresses = k8sreach_wait.load_balancer.dns.a
}

resource "dns_a_record_set" "admin" {
  zone      = "shop.test."
  name      = "admin"
  addresses = k8sreach_wait.node_port.dns.a
}

resource "dns_a_record_set" "www" {
  zone      = "shop.test."
  name      = "www"
  addresses = k8sreach_wait.ingress.dns.a
}

output "urls" {
  value = {
    load_balancer = k8sreach_wait.load_balancer.url
    node_port     = k8sreach_wait.node_port.url
    ingress       = k8sreach_wait.ingress.url
  }
}

output "urls_by_name" {
  value = {
    load_balancer = "http://api.shop.test"
    node_port     = "http://admin.shop.test:${k8sreach_wait.node_port.port}"
  }
}
