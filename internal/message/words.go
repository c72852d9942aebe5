package message

import "strings"

// Words writes an argument such as "probe.path" as a front end's user would. value is in HCL, and empty for the name
// alone.
type Words func(argument, value string) string

// Terraform writes arguments as they stand in a configuration.
func Terraform(argument, value string) string {
	if name, ok := strings.CutPrefix(argument, "provider."); ok {
		argument = "the provider's " + name
	}
	if argument == "endpoint_set" {
		return "the data source k8sreach_endpoint_set"
	}
	if argument == "wait_url" {
		return "k8sreach_wait_url with the public URL"
	}
	if value == "" {
		return argument
	}
	return argument + " = " + value
}
