# One module waits for a Service; its output is the input of another, which writes the record.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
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

provider "k8sreach" {
  config_path = var.kubeconfig
}

variable "dns_server" {
  type = string
}

variable "zone" {
  type    = string
  default = "example.com."
}

provider "dns" {
  update {
    server = var.dns_server
  }
}

module "endpoint" {
  source    = "./endpoint"
  namespace = var.namespace
  service   = "web"
}

module "record" {
  source    = "./record"
  zone      = var.zone
  name      = "web"
  addresses = module.endpoint.ipv4_addresses
}

output "url" {
  value = "${module.endpoint.scheme}://${module.record.fqdn}:${module.endpoint.port}"
}
