package store

import (
	"context"
	"fmt"
	"maps"
)

// Function is a SQL function, for use as a row filter or mask.
type Function struct {
	Parameters []Parameter `json:"parameters"`
	// Returns is a DuckDB type, and Body a DuckDB expression.
	Returns string `json:"returns"`
	Body    string `json:"body"`
}

// Parameter is a function's parameter, with its DuckDB type.
type Parameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// PutFunction defines or redefines the function that an object stands for.
func (q Queries) PutFunction(ctx context.Context, id int64, function Function) error {
	_, err := q.db.Exec(ctx, `INSERT INTO functions VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET definition = $2`, id, function)
	return err
}

// Function looks a function's definition up by its object's id.
func (q Queries) Function(ctx context.Context, id int64) (Function, error) {
	row, err := one[struct{ Definition Function }](ctx, q, `SELECT definition FROM functions WHERE id = $1`, id)
	return row.Definition, err
}

// Policy is a dataset's row filter or one column's mask.
type Policy struct {
	// Column is in lower case, and empty for the row filter.
	Column string
	// Expression, over the dataset's columns, is set if a deploy declared the policy.
	Expression string
	// Otherwise Function is applied to the columns named in Arguments. If it was dropped
	// while the dataset was, it is nil too, and the policy denies every read.
	Function     *Function
	FunctionName string
	Arguments    []string
	// AuthorID owns the function or the dataset. The policy reads with their rights.
	AuthorID int64
}

// selectPolicies reads those of the dataset whose object o meets a condition.
func selectPolicies(condition string) string {
	return `
		SELECT column_name, coalesce(expression, ''), f.definition, coalesce(fo.name, ''), arguments, coalesce(fo.owner_id, o.owner_id)
		FROM policies JOIN objects o ON o.id = dataset_id
		LEFT JOIN functions f ON f.id = function_id LEFT JOIN objects fo ON fo.id = function_id
		WHERE ` + condition + ` ORDER BY column_name`
}

// Policies lists a dataset's row filter, and then its masks.
func (q Queries) Policies(ctx context.Context, dataset Dataset) ([]Policy, error) {
	policies, err := all[Policy](ctx, q, selectPolicies(`o.id = $1`), dataset.ID)
	if err != nil {
		return nil, fmt.Errorf("read the row filter and masks of %s: %w", dataset.Name, err)
	}
	return policies, nil
}

// DeclarePolicies replaces the row filter and masks that a dataset's pipeline
// declared. Each is a DuckDB expression over the dataset's columns, and may call
// current_user() and is_account_group_member(). An empty filter is none. Those
// set with ALTER TABLE stay, unless one is declared in their place. Call it in
// the transaction that deploys.
func (q Queries) DeclarePolicies(ctx context.Context, datasetID int64, filter string, masks map[string]string) error {
	expressions := map[string]string{}
	maps.Copy(expressions, masks)
	if filter != "" {
		expressions[""] = filter
	}
	if _, err := q.db.Exec(ctx, `DELETE FROM policies WHERE dataset_id = $1 AND expression IS NOT NULL`, datasetID); err != nil {
		return fmt.Errorf("declare policies: %w", err)
	}
	_, err := q.db.Exec(ctx, `
		INSERT INTO policies (dataset_id, column_name, expression) SELECT $1, lower(key), value FROM jsonb_each_text($2)
		ON CONFLICT (dataset_id, column_name) DO UPDATE SET expression = excluded.expression, function_id = NULL, arguments = '{}'`,
		datasetID, expressions)
	if err != nil {
		return fmt.Errorf("declare policies: %w", err)
	}
	return nil
}

// SetPolicy makes a function a column's mask or, for no column, the row filter.
func (q Queries) SetPolicy(ctx context.Context, datasetID int64, column string, functionID int64, arguments []string) error {
	_, err := q.db.Exec(ctx, `
		INSERT INTO policies (dataset_id, column_name, function_id, arguments) VALUES ($1, lower($2), $3, coalesce($4::text[], '{}'))
		ON CONFLICT (dataset_id, column_name) DO UPDATE SET function_id = $3, arguments = excluded.arguments`,
		datasetID, column, functionID, arguments)
	return err
}

// DropPolicy removes a column's mask or, for no column, the row filter.
func (q Queries) DropPolicy(ctx context.Context, datasetID int64, column string) error {
	_, err := q.db.Exec(ctx, `DELETE FROM policies WHERE dataset_id = $1 AND column_name = lower($2)`, datasetID, column)
	return err
}

// setPoliciesAside keeps what ALTER TABLE set on a dataset that is about to be dropped.
// Grants on its schema outlast it, and its pipeline may make it again at any time.
func (q Queries) setPoliciesAside(ctx context.Context, dataset Object) error {
	_, err := q.db.Exec(ctx, `
		INSERT INTO dropped_policies
		SELECT $2, d.pipeline_id, coalesce(pipeline.owner_id, $3), column_name, function_id, arguments
		FROM policies JOIN datasets d ON d.id = dataset_id LEFT JOIN objects pipeline ON pipeline.id = d.pipeline_id
		WHERE dataset_id = $1 AND expression IS NULL`, dataset.ID, dataset.Name, dataset.OwnerID)
	if err != nil {
		return fmt.Errorf("keep the row filter and masks of %s: %w", dataset.Name, err)
	}
	return nil
}

// restorePolicies gives a new dataset those that were set aside under its name. Someone
// else who takes the name neither gets them nor uses them up.
func (q Queries) restorePolicies(ctx context.Context, dataset, pipeline Object) error {
	_, err := q.db.Exec(ctx, `
		WITH kept AS (DELETE FROM dropped_policies WHERE dataset_name = $2 AND (pipeline_id = $3 OR owner_id = $4) RETURNING *)
		INSERT INTO policies (dataset_id, column_name, function_id, arguments)
		SELECT $1, column_name, function_id, arguments FROM kept ON CONFLICT DO NOTHING`,
		dataset.ID, dataset.Name, pipeline.ID, pipeline.OwnerID)
	if err != nil {
		return fmt.Errorf("restore the row filter and masks of %s: %w", dataset.Name, err)
	}
	return nil
}
