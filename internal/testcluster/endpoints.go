//go:build linux

package testcluster

// StartEndpointsController is StartSliceController with the older Endpoints objects too, which the API server's Service proxy reads.
func (c *Cluster) StartEndpointsController() error {
	return c.start(func() error { return nil }, "kube-controller-manager", "--kubeconfig="+c.file("admin.kubeconfig"),
		"--controllers=endpoints-controller,endpointslice-controller", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")
}
