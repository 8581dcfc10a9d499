package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
)

func TestStreamPipeline_ForgetsAFailureOnceItHasRunAgain(t *testing.T) {
	const worked = 5 * time.Second
	r := rehearse(outage)
	r.OnActivity(processActivity, mock.Anything, mock.Anything).After(worked).Return(Result{}, outage)
	began := r.Now()
	r.ExecuteWorkflow(StreamPipeline, PipelineInput("p"))
	if got, want := r.Now().Sub(began), attemptsPerExecution*(worked+firstBackoff); got != want {
		t.Errorf("%d attempts took %s, want %s", attemptsPerExecution, got, want)
	}
}
