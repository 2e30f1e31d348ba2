package pipeline

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/fleet"
)

// Metrics is what Prometheus is shown.
type Metrics struct {
	Registry *prometheus.Registry

	fetchTime, buildTime    prometheus.Histogram
	fetchFailures, compiled prometheus.Counter
	runs                    *prometheus.CounterVec
	plans                   struct{ memory, cache, compiled prometheus.Counter }
}

func newMetrics(p *Pipeline) *Metrics {
	m := &Metrics{Registry: prometheus.NewRegistry()}
	seconds := func(name, help string) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.01, 3, 10)})
	}
	m.fetchTime = seconds("saltern_fetch_duration_seconds", "Time to fetch the sources and store their snapshots.")
	m.buildTime = seconds("saltern_build_duration_seconds", "Time to build a release for the inventory.")
	m.fetchFailures = prometheus.NewCounter(prometheus.CounterOpts{Name: "saltern_fetch_failures_total", Help: "Fetches that failed."})
	m.compiled = prometheus.NewCounter(prometheus.CounterOpts{Name: "saltern_minions_compiled_total", Help: "Minions that builds could not take over from the build before."})
	plans := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "saltern_plans_total", Help: "Plans asked for, by where they came from."}, []string{"from"})
	m.plans.memory, m.plans.cache, m.plans.compiled = plans.WithLabelValues("memory"), plans.WithLabelValues("cache"), plans.WithLabelValues("compile")
	m.runs = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "saltern_runs_total", Help: "Runs that minions have reported."}, []string{"kind", "outcome"})
	m.Registry.MustRegister(m.runs, m.fetchTime, m.buildTime, m.fetchFailures, m.compiled, plans, statusCollector{p, time.Now()},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *Metrics) fetched(spent time.Duration, err error) {
	if m.fetchTime.Observe(spent.Seconds()); err != nil {
		m.fetchFailures.Inc()
	}
}

func (m *Metrics) built(spent time.Duration, compiled int) {
	m.buildTime.Observe(spent.Seconds())
	m.compiled.Add(float64(compiled))
}

func (m *Metrics) noted(reports []fleet.Report) {
	for _, report := range reports {
		kind := "highstate"
		if report.Run.Partial {
			kind = "partial"
		} else if report.Run.Test {
			kind = "test"
		}
		m.runs.WithLabelValues(kind, report.Run.Outcome).Inc()
	}
}

// statusCollector reads its gauges from the status, when they are asked for.
type statusCollector struct {
	p       *Pipeline
	started time.Time
}

var (
	fetchAge   = prometheus.NewDesc("saltern_last_fetch_age_seconds", "Time since every source last answered, or else since the start.", nil, nil)
	exportAge  = prometheus.NewDesc("saltern_last_export_age_seconds", "Time since a Salt master last sent its data, if one ever did.", nil, nil)
	connected  = prometheus.NewDesc("saltern_cluster_connected", "1 if this replica is in step with its cluster.", nil, nil)
	holdsLease = prometheus.NewDesc("saltern_cluster_lease", "1 if this replica holds the lease.", nil, nil)
	heldAll    = prometheus.NewDesc("saltern_held_releases", "Saltenvs whose head is held.", nil, nil)
	held       = prometheus.NewDesc("saltern_held", "1 if the head of a saltenv with minions is held.", []string{"saltenv"}, nil)
	minions    = prometheus.NewDesc("saltern_minions", "Minions assigned to a saltenv.", []string{"saltenv"}, nil)
	failedRuns = prometheus.NewDesc("saltern_failing_minions", "Minions whose last highstate did not succeed.", []string{"saltenv"}, nil)
	rollingOut = prometheus.NewDesc("saltern_rolling_out", "1 if a saltenv's next release has reached only some of its minions.", []string{"saltenv"}, nil)
	failing    = prometheus.NewDesc("saltern_failing_tasks", "Builds, sweeps and imports whose latest try failed.", nil, nil)
)

func (statusCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{fetchAge, exportAge, connected, holdsLease, heldAll, held, minions, failedRuns, rollingOut, failing} {
		out <- desc
	}
}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		// A branch's name need not be UTF-8.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	status, count := c.p.Status(), 0.0
	gauge(fetchAge, min(time.Since(status.LastFetch), time.Since(c.started)).Seconds())
	if status.Export != nil {
		gauge(exportAge, time.Since(status.Export.Last).Seconds())
	}
	if own, number := status.Cluster, map[bool]float64{true: 1}; own != nil {
		gauge(connected, number[own.Connected])
		gauge(holdsLease, number[own.HoldsLease])
	}
	gauge(failing, float64(len(status.Errors)))
	for _, e := range status.Envs {
		isHeld := 0.0
		if e.State == api.Held {
			isHeld, count = 1, count+1
		}
		if e.Minions > 0 || e.Name == c.p.usual {
			gauge(held, isHeld, e.Name)
			gauge(minions, float64(e.Minions), e.Name)
			gauge(rollingOut, map[bool]float64{true: 1}[e.Rollout != ""], e.Name)
			gauge(failedRuns, float64(e.Failing), e.Name)
		}
	}
	gauge(heldAll, count)
}
