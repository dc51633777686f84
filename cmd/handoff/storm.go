package main

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/web"
	"github.com/handoff-pipeline/handoff/notify"
)

const stormHeader = "ID\tVERSION\tAGE\tCARDS\tWAITING\tCAN CONTINUE\tOWNER\tREASON\tCAUSE"

func stormCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "storm", Short: "List, claim and answer the storms in which cards of one cause gather"}
	claim := stormActCommand("claim", "Take a storm and all its unclaimed cards").withTakeover()
	release := stormActCommand("release", "Let go of a storm and the cards that you hold in it").withTakeover()
	resume := stormActCommand("continue", "Let every card continue that changed nothing and asks for neither approval nor input")
	resume.Flags().Uint64Var(&resume.act.Version, "version", 0, "the storm's version whose counts you read, as storm list gives it")
	cobra.CheckErr(resume.MarkFlagRequired("version"))
	cmd.AddCommand(stormListCommand(), claim.Command, release.Command, resume.Command)
	return cmd
}

func stormListCommand() *cobra.Command {
	var (
		service       remote
		state, cursor string
		asJSON        bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List storms, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := get[web.StormPage](cmd.Context(), &service, "/v1/storms?"+url.Values{"state": {state}, "cursor": {cursor}}.Encode())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd, page)
			}
			rows := []string{stormHeader}
			for _, s := range page.Storms {
				rows = append(rows, stormRow(s))
			}
			return printTable(cmd, rows, page.Next)
		},
	}
	service.flags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().StringVar(&state, "state", "", "open, claimed, resolved, refused or undelivered, or several with commas between")
	cmd.Flags().StringVar(&cursor, "cursor", "", "go on from an earlier page")
	return cmd
}

func stormActCommand(verb, short string) *actCommand {
	return newActCommand(verb, short, stormPath, func(cmd *cobra.Command, s *notify.Storm) error {
		return printTable(cmd, []string{stormHeader, stormRow(s)}, "")
	}).withBy()
}

func stormPath(id string) string { return "/v1/storms/" + url.PathEscape(id) }

func stormRow(s *notify.Storm) string {
	t := s.Tally
	return row(s.ID, fmt.Sprint(s.Version), age(s.Since), strconv.Itoa(t.Total), strconv.Itoa(t.Waiting), strconv.Itoa(t.Continuable), s.Owner, s.Code, s.Cause)
}
