# Installs Traefik on EKS and points a wildcard record at its balancer once that answers.

terraform {
  required_providers {
    k8sreach = { source = "k8sreach/k8sreach" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
    aws      = { source = "hashicorp/aws" }
  }
}

variable "zone_id" {
  type = string
}

provider "helm" {
  kubernetes = { config_path = "~/.kube/config" }
}

provider "k8sreach" {
  config_path = "~/.kube/config"
}

resource "helm_release" "traefik" {
  name             = "traefik"
  namespace        = "traefik"
  create_namespace = true
  repository       = "https://traefik.github.io/charts"
  chart            = "traefik"

  # The wait below does this sooner, and says why if it fails.
  wait = false

  values = [yamlencode({
    service = { annotations = { "service.beta.kubernetes.io/aws-load-balancer-scheme" = "internet-facing" } }
  })]
}

resource "k8sreach_wait" "traefik" {
  namespace       = helm_release.traefik.namespace
  name            = "traefik"
  expect_exposure = "public"
  recheck         = { release = helm_release.traefik.metadata.revision }
}

resource "aws_route53_record" "apps" {
  zone_id = var.zone_id
  name    = "*.apps.example.com"
  type    = "A"

  alias {
    name                   = k8sreach_wait.traefik.address
    zone_id                = k8sreach_wait.traefik.aws_load_balancer.zone_id
    evaluate_target_health = true
  }
}
