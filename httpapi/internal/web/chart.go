package web

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// chart is a bar for each build, oldest first.
type chart struct {
	Title, Top, Latest string
	Width              int
	Bars               []bar
}

type bar struct {
	X, Y, Height int
	Held         bool
	Label        string
}

const chartHeight, barStep, leastBars = 80, 12, 20

func (s *site) charts(saltenv string) []chart {
	builds := s.Builds(saltenv)
	if len(builds) == 0 {
		return nil
	}
	draw := func(title string, value func(api.Build) float64, format func(float64) string) chart {
		top := 0.0
		for _, b := range builds {
			top = max(top, value(b))
		}
		c := chart{Title: title, Top: format(top), Latest: format(value(builds[0])), Width: barStep * max(len(builds), leastBars)}
		for _, b := range slices.Backward(builds) {
			// Even nothing gets a sliver, so that the build shows.
			height := 2 + int(value(b)/max(top, 1e-9)*(chartHeight-2))
			label := fmt.Sprintf("%s\n%s\n%s", format(value(b)), s.release(saltenv, b.Release, ""), exactly(b.At))
			c.Bars = append(c.Bars, bar{barStep * len(c.Bars), chartHeight - height, height, b.Held, label})
		}
		return c
	}
	return []chart{
		draw("Errors", func(b api.Build) float64 { return float64(b.Errors) }, func(n float64) string { return report.Count(int(n), "error") }),
		draw("Build time", func(b api.Build) float64 { return b.Seconds }, seconds),
	}
}
