package inbox

import (
	"slices"

	"github.com/handoff-pipeline/handoff/internal/service"
)

// maxSeries is how many colours can be told apart. The rest share a grey.
const maxSeries = 5

// chart is stacked bars over time. Its measures are percentages of the plot, so
// that the bars stretch to any screen while the text keeps its size.
type chart struct {
	Title, Each string
	Series      []series
	Bars        []bar
	// Top and Half are the counts at the grid's lines.
	Top, Half int
	// Ticks name the first, the middle and the last bar.
	Ticks []string
}

type series struct {
	Name  string
	Total int
}

type bar struct {
	Label    string
	Total    int
	X, Width float64
	// Parts has one for each series.
	Parts []part
}

type part struct {
	Count     int
	Y, Height float64
}

func (r *request) chart(title string, p period, buckets []service.Bucket, counts func(service.Bucket) map[string]int) chart {
	totals, tallest := map[string]int{}, 0
	for _, bucket := range buckets {
		height := 0
		for name, n := range counts(bucket) {
			totals[name], height = totals[name]+n, height+n
		}
		tallest = max(tallest, height)
	}
	c := chart{Title: title, Each: p.each, Half: roundUp((tallest + 1) / 2)}
	c.Top = 2 * c.Half
	names := largestFirst(totals)
	named := names[:min(len(names), maxSeries)]
	for _, name := range named {
		c.Series = append(c.Series, series{Name: name})
	}
	if len(names) > len(named) {
		c.Series = append(c.Series, series{Name: r.Say("(all others)", "(все прочие)")})
	}

	slot := 100 / float64(len(buckets))
	for i, bucket := range buckets {
		b := bar{Label: bucket.Start.Format(p.layout), X: (float64(i) + 0.1) * slot, Width: 0.8 * slot, Parts: make([]part, len(c.Series))}
		for name, n := range counts(bucket) {
			at := slices.Index(named, name)
			if at < 0 {
				at = len(named)
			}
			b.Parts[at].Count += n
			c.Series[at].Total += n
		}
		for j := range b.Parts {
			p := &b.Parts[j]
			b.Total += p.Count
			p.Y, p.Height = 100-100*float64(b.Total)/float64(c.Top), 100*float64(p.Count)/float64(c.Top)
		}
		c.Bars = append(c.Bars, b)
	}
	c.Ticks = []string{c.Bars[0].Label, c.Bars[len(c.Bars)/2].Label, c.Bars[len(c.Bars)-1].Label}
	return c
}

// roundUp returns the least positive number that is no less than n and has one
// digit other than zero.
func roundUp(n int) int {
	unit := 1
	for n > 10*unit {
		unit *= 10
	}
	return max(1, (n+unit-1)/unit*unit)
}
