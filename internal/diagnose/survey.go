package diagnose

import (
	"strings"

	"github.com/k8sreach/terraform-provider-k8sreach/internal/endpoint"
	"github.com/k8sreach/terraform-provider-k8sreach/internal/message"
)

// Unreadable writes the problem of a list that failed, with its next step.
func Unreadable(problem *endpoint.Problem, words message.Words) string {
	return strings.TrimSpace(sentence(problem.Text.In(words)) + " " + problem.Advice.In(words))
}
