-- The site's three logins. Run it once, as the role that installed Earmark, and then give each a password.

-- Serves players: it opens accounts and trades. It cannot report a fill, set a price or lift a halt.
create role game_site login in role earmark_client, earmark_cashier;

-- Django's tables. The default search_path finds a schema that is named after the login.
create schema game_site;
grant usage, create on schema game_site to game_site;

-- Serves the host's pages, and no others.
create role game_host login in role earmark_operator;

-- Loads prices each evening.
create role game_feed login in role earmark_feed;
