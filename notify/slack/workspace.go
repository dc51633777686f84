package slack

import (
	"cmp"
	"context"
	"time"
)

// userTimeout bounds asking Slack which organization a user is in.
const userTimeout = 700 * time.Millisecond

// foreignWorkspace returns the id of the user's workspace, unless that is the app's own or
// another of the same Enterprise Grid organization.
//
// In a Grid, a payload gives a member's home workspace or else the organization, and need
// not say whose a workspace is. Slack is then asked, which takes the scope users:read.
// Without an answer the user counts as foreign.
func (r receiver) foreignWorkspace(ctx context.Context, in *interaction) string {
	theirs := in.User.TeamID
	ours := cmp.Or(in.View.AppWorkspace, in.Team.ID)
	organization := cmp.Or(in.Enterprise.ID, in.Team.EnterpriseID)
	switch {
	case theirs == "" || theirs == ours:
		return ""
	case organization == "":
		return theirs
	case theirs == organization || in.User.EnterpriseID == organization:
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, userTimeout)
	defer cancel()
	user, err := r.client.api.GetUserInfoContext(ctx, in.User.ID)
	if err != nil {
		r.log.Warn().Err(classify("users.info", err)).Str("user", in.User.ID).Str("workspace", theirs).
			Msg("could not learn whether a Slack user is in this organization; that takes the scope users:read")
		return theirs
	}
	if user.Enterprise.EnterpriseID == organization && !user.IsStranger {
		return ""
	}
	return theirs
}
