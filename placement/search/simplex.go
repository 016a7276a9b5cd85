package search

// epsilon is the least that the simplex method tells from zero.
const epsilon = 1e-7

// column is a way to fill one bin of a class.
type column struct {
	class int
	lots  []lot
	worth float64
	cells []cell
}

// cell is a column's coefficient in one row.
type cell struct {
	row int
	n   float64
}

// simplex maximises the worth of columns within the rows' limits. It keeps the
// inverse of the basis whole, which is cheap here since a pivot touches few rows.
type simplex struct {
	*meter
	inverse     [][]float64
	basis       []*column // nil or without lots for a slack
	level, dual []float64
	direction   []float64
}

func newSimplex(work *meter, limits []float64) *simplex {
	n := len(limits)
	lp := &simplex{
		meter: work, inverse: grid[float64](n, n), basis: make([]*column, n),
		level: make([]float64, n), dual: make([]float64, n), direction: make([]float64, n),
	}
	for i, limit := range limits {
		lp.inverse[i][i] = 1
		lp.level[i] = limit + 1e-6*(1+work.float()) // breaks the ties that could make it cycle
	}
	work.spend(n * n)
	return lp
}

// gain is the reduced cost of c.
func (lp *simplex) gain(c *column) float64 {
	gain := c.worth
	for _, e := range c.cells {
		gain -= lp.dual[e.row] * e.n
	}
	return gain
}

// optimise pivots until no slack and no column of pool gains.
func (lp *simplex) optimise(pool []*column) {
	for !lp.out() {
		var best *column
		most := 10 * epsilon
		for i, y := range lp.dual {
			if -y > most {
				best, most = &column{cells: []cell{{i, 1}}}, -y
			}
		}
		for _, c := range pool {
			if gain := lp.gain(c); gain > most {
				best, most = c, gain
			}
		}
		lp.spend(len(lp.dual) + 8*len(pool))
		if best == nil || !lp.pivot(best) {
			return
		}
	}
}

// pivot brings c into the basis. It fails only if rounding has spoilt the inverse.
func (lp *simplex) pivot(c *column) bool {
	n, out := len(lp.level), -1
	for i, row := range lp.inverse {
		v := 0.0
		for _, e := range c.cells {
			v += row[e.row] * e.n
		}
		lp.direction[i] = v
		if v > epsilon && (out < 0 || lp.level[i]*lp.direction[out] < lp.level[out]*v) {
			out = i
		}
	}
	lp.spend(n * (6 + 2*len(c.cells)))
	if out < 0 {
		return false
	}
	gain, lead := lp.gain(c), lp.inverse[out]
	for j := range lead {
		lead[j] /= lp.direction[out]
		lp.dual[j] += gain * lead[j]
	}
	lp.level[out] /= lp.direction[out]
	for i, v := range lp.direction {
		if i == out || v < 1e-12 && v > -1e-12 {
			continue
		}
		row := lp.inverse[i][:len(lead)]
		for j, l := range lead {
			row[j] -= v * l
		}
		lp.level[i] = max(0, lp.level[i]-v*lp.level[out])
		lp.spend(n)
	}
	lp.basis[out] = c
	return true
}
