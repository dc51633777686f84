# A Slack app for handoff. Paste this at https://api.slack.com/apps under
# "Create New App", "From a manifest". docs/slack.md has the remaining steps.
display_information:
  name: handoff
  description: Brings an AI agent's request for help to a person, and the answer back.
features:
  app_home:
    # Direct messages appear in this tab.
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: handoff
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
      # Optional: look for a post whose outcome is unknown instead of sending it twice.
      - channels:history
      - groups:history
      # Optional: let `handoff doctor` check the channels.
      - channels:read
      - groups:read
      # Optional: the same two things for direct messages.
      - im:write
      - im:history
      - im:read
      # In an Enterprise Grid, add this to tell members of your other workspaces from guests.
      # - users:read
settings:
  interactivity:
    is_enabled: true
    # For clicks over HTTP, set this and turn socket_mode_enabled off.
    # request_url: https://handoff.example.com/slack/interactions
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
