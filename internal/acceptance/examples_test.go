//go:build acceptance

package acceptance

func (w *world) checkExample(name string, env ...string) *cli { w.t.Skip("later"); return nil }
