resource "k8sreach_wait_object" "model" {
  api_version = "serving.kserve.io/v1beta1"
  kind        = "InferenceService"
  namespace   = "apps"
  name        = "ranker"
  read        = { url = "{.status.url}" }
}
