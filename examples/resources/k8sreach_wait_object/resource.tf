resource "k8sreach_wait_object" "model" {
  api_version = "serving.kserve.io/v1beta1"
  kind        = "InferenceService"
  namespace   = "apps"
  name        = "ranker"
  read        = { url = "{.status.url}" }

  depends_on = [helm_release.ranker]
}

resource "k8sreach_wait_url" "model" {
  url = k8sreach_wait_object.model.values.url

  probe {
    path = "/v2/models/ranker/ready"
  }
}
