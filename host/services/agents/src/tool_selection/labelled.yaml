# An invented catalogue of 1,000 tools, and 100 model-labelled queries.
#
# Each server has what it is, and four kinds of thing. Each kind gets five tools: list, get, create,
# update and delete.

servers:
  github: [code hosting, issue, pull_request, release, gist]
  gitlab: [code hosting and CI, issue, merge_request, pipeline, snippet]
  jira: [project tracking, issue, sprint, epic, worklog]
  linear: [issue tracking, issue, cycle, project, label]
  slack: [team chat, message, channel, reaction, reminder]
  discord: [community chat, message, channel, role, invite]
  gmail: [email, message, draft, label, filter]
  outlook: [email and calendar, message, event, contact, mail_rule]
  gcal: [Google Calendar, event, calendar, attendee, availability]
  gdrive: [Google Drive file storage, file, folder, permission, comment]
  dropbox: [cloud file storage, file, folder, shared_link, revision]
  notion: [notes and wikis, page, database, block, comment]
  confluence: [company wiki, page, space, attachment, blog_post]
  trello: [kanban boards, board, card, checklist, member]
  asana: [work management, task, project, section, milestone]
  stripe: [payments, customer, invoice, refund, subscription]
  paypal: [payments, order, payout, dispute, invoice]
  shopify: [online shop, product, order, discount_code, inventory_level]
  quickbooks: [accounting, expense, bill, vendor, journal_entry]
  salesforce: [CRM for sales, lead, opportunity, account, case]
  hubspot: [CRM and marketing, contact, deal, company, campaign]
  zendesk: [customer support, ticket, macro, help_article, satisfaction_rating]
  mailchimp: [newsletters, campaign, audience, subscriber, template]
  twilio: [SMS and telephony, sms, phone_call, phone_number, recording]
  zoom: [video conferencing, meeting, webinar, recording, participant]
  postgres: [SQL database, table, row, index, view]
  mongodb: [document database, collection, document, index, user]
  redis: [key-value cache, key, hash, stream, sorted_set]
  elastic: [Elasticsearch engine, index, document, mapping, snapshot]
  s3: [AWS object storage, bucket, object, bucket_policy, lifecycle_rule]
  ec2: [AWS virtual machines, instance, volume, security_group, key_pair]
  lambda: [AWS serverless, function, layer, alias, event_source]
  k8s: [Kubernetes cluster, pod, deployment, config_map, namespace]
  docker: [containers, container, image, network, volume]
  cloudflare: [DNS and CDN, dns_record, zone, firewall_rule, worker]
  vercel: [web hosting, deployment, domain, environment_variable, project]
  sentry: [error tracking, error_event, release, alert_rule, team]
  datadog: [monitoring, monitor, dashboard, metric, downtime]
  pagerduty: [on-call paging, incident, schedule, escalation_policy, service]
  grafana: [charts and observability, dashboard, panel, data_source, annotation]
  figma: [interface design, frame, component, comment, style]
  spotify: [music streaming, playlist, track, album, podcast_episode]
  youtube: [video sharing, video, caption, playlist, comment]
  home: [Home Assistant smart home, light, thermostat, scene, automation]
  strava: [running and cycling, activity, route, segment, gear]
  airtable: [spreadsheet database, base, record, field, webhook]
  sheets: [Google spreadsheets, spreadsheet, cell_range, chart, named_range]
  docusign: [electronic signatures, envelope, signer, template, audit_trail]
  okta: [identity and login, user, group, application, mfa_factor]
  wordpress: [blogging, post, category, media_item, plugin]

queries:
  open a new issue on GitHub: github_create_issue
  list open pull requests: github_list_pull_requests
  publish a GitHub release: github_create_release
  share a code snippet as a gist: github_create_gist
  check the status of a GitLab CI pipeline: gitlab_get_pipeline
  change the title of a merge request: gitlab_update_merge_request
  file a Jira ticket: jira_create_issue
  log time spent on a Jira issue: jira_create_worklog
  show all sprints: jira_list_sprints
  edit a Linear issue: linear_update_issue
  send a Slack message: slack_create_message
  add an emoji reaction: slack_create_reaction
  which Slack channels are there: slack_list_channels
  make an invite link for Discord: discord_create_invite
  remove a Discord role: discord_delete_role
  write an email draft: gmail_create_draft
  read an email in Gmail: gmail_get_message
  set up a Gmail filter: gmail_create_filter
  look up an Outlook contact: outlook_get_contact
  schedule an event in Google Calendar: gcal_create_event
  cancel a calendar event: gcal_delete_event
  check free and busy availability: gcal_get_availability
  upload a file to Google Drive: gdrive_create_file
  revoke a permission on a Drive file: gdrive_delete_permission
  get a shared link from Dropbox: dropbox_get_shared_link
  see earlier revisions of a file: dropbox_list_revisions
  create a Notion page: notion_create_page
  append a block in Notion: notion_create_block
  edit a Confluence wiki page: confluence_update_page
  download a wiki attachment: confluence_get_attachment
  move a Trello card: trello_update_card
  list my kanban boards: trello_list_boards
  add an Asana task: asana_create_task
  mark a milestone complete: asana_update_milestone
  refund a payment: stripe_create_refund
  cancel a customer's subscription: stripe_delete_subscription
  list Stripe invoices: stripe_list_invoices
  pay someone with PayPal: paypal_create_payout
  see payment disputes: paypal_list_disputes
  change a product's price in the shop: shopify_update_product
  make a coupon or discount: shopify_create_discount_code
  how much stock is left in Shopify: shopify_get_inventory_level
  record an expense: quickbooks_create_expense
  list unpaid bills: quickbooks_list_bills
  add a sales lead: salesforce_create_lead
  update the stage of an opportunity: salesforce_update_opportunity
  find a contact in HubSpot: hubspot_get_contact
  list CRM deals: hubspot_list_deals
  close a support ticket: zendesk_update_ticket
  write a help centre article: zendesk_create_help_article
  unsubscribe someone from the newsletter: mailchimp_delete_subscriber
  create a Mailchimp campaign: mailchimp_create_campaign
  send a text message by SMS: twilio_create_sms
  place a phone call: twilio_create_phone_call
  schedule a Zoom meeting: zoom_create_meeting
  who attended the video call: zoom_list_participants
  list the tables in Postgres: postgres_list_tables
  insert a row into a SQL table: postgres_create_row
  drop a MongoDB collection: mongodb_delete_collection
  find documents in MongoDB: mongodb_list_documents
  get a value from the Redis cache: redis_get_key
  take an Elasticsearch snapshot: elastic_create_snapshot
  list S3 buckets: s3_list_buckets
  upload an object to S3: s3_create_object
  terminate an EC2 instance: ec2_delete_instance
  open a port in a security group: ec2_update_security_group
  deploy a serverless function: lambda_create_function
  list Kubernetes pods: k8s_list_pods
  scale a Kubernetes deployment: k8s_update_deployment
  edit a ConfigMap: k8s_update_config_map
  remove a Docker image: docker_delete_image
  show running containers: docker_list_containers
  add a DNS record: cloudflare_create_dns_record
  block an IP address with a firewall rule: cloudflare_create_firewall_rule
  set an environment variable on Vercel: vercel_update_environment_variable
  attach a custom domain: vercel_create_domain
  see recent errors in Sentry: sentry_list_error_events
  mute a Datadog monitor: datadog_update_monitor
  query a metric: datadog_get_metric
  acknowledge an incident: pagerduty_update_incident
  who is on call: pagerduty_get_schedule
  create a Grafana dashboard: grafana_create_dashboard
  leave a comment on a Figma design: figma_create_comment
  make a Spotify playlist: spotify_create_playlist
  look up a song: spotify_get_track
  get the subtitles of a YouTube video: youtube_get_caption
  upload a video: youtube_create_video
  turn off the lights: home_update_light
  set the thermostat temperature: home_update_thermostat
  list my recent runs on Strava: strava_list_activities
  plan a cycling route: strava_create_route
  add an Airtable record: airtable_create_record
  read cells from a Google spreadsheet: sheets_get_cell_range
  insert a chart in a spreadsheet: sheets_create_chart
  send a contract for signature: docusign_create_envelope
  deactivate an Okta user: okta_update_user
  reset someone's MFA: okta_delete_mfa_factor
  publish a WordPress post: wordpress_create_post
  list installed WordPress plugins: wordpress_list_plugins
  delete a webhook: airtable_delete_webhook
