package inbox

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/handoff-pipeline/handoff/internal/i18n"
	"github.com/handoff-pipeline/handoff/internal/service"
)

func TestBarsHoldEveryCardAndFitTheirPlot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		buckets := make([]service.Bucket, 1+random.IntN(52))
		totals, most := make([]int, len(buckets)), 1<<random.IntN(20)
		for i := range buckets {
			buckets[i].Agents = map[string]int{}
			for range random.IntN(9) {
				n := 1 + random.IntN(most)
				buckets[i].Agents[fmt.Sprint(random.IntN(9))] += n
				totals[i] += n
			}
		}
		c := new(request).chart("", period{}, buckets, func(b service.Bucket) map[string]int { return b.Agents })
		for i, b := range c.Bars {
			floor := 100.0
			for _, p := range b.Parts {
				if math.Abs(p.Y+p.Height-floor) > 1e-9 || p.Y < 0 {
					t.Fatalf("a part of %+v floats or sticks out, under a top of %d", b, c.Top)
				}
				floor = p.Y
			}
			if b.Total != totals[i] || b.X+b.Width > 100 {
				t.Fatalf("bar %d is %+v, for %d cards", i, b, totals[i])
			}
		}
	}
}

func TestAnAgeIsRoundedUpToWhatIsShown(t *testing.T) {
	for age, want := range map[time.Duration]string{
		0: "0 s", 300 * time.Millisecond: "1 s", 59500 * time.Millisecond: "1 min", 119 * time.Second: "2 min",
		2 * time.Hour: "2 h", 179 * time.Minute: "3 h", 49 * time.Hour: "3 days",
	} {
		if got := i18n.English.Age(roundUpAge(age)); got != want {
			t.Errorf("%s is within %s, want %s", age, got, want)
		}
	}
}
