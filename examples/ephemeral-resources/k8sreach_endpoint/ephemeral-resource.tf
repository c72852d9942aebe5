ephemeral "k8sreach_endpoint" "vault" {
  kind      = "Ingress"
  namespace = "vault"
  name      = "vault"
  until     = "live"

  # Vault answers 200 here only once it is unsealed.
  probe {
    path   = "/v1/sys/health?standbyok=true"
    status = [200]
  }
}

provider "vault" {
  address = ephemeral.k8sreach_endpoint.vault.url
}
