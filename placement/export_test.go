package placement

// ScanAll is PlaceAll's loop with a look at every host for every pod, and no optimiser.
func (c *Cluster) ScanAll(pods []Pod) []string {
	b := c.newBatch(pods, Options{})
	b.run(c, func(r *request) int { return c.scan(r, c.candidates(r)) })
	hosts := make([]string, len(pods))
	for i, h := range b.hosts {
		if h >= 0 {
			hosts[i] = c.hosts[h].Name
		}
	}
	return hosts
}
