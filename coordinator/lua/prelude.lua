-- Stands at the head of every script. ARGV[1] is the installation's prefix, and ARGV[2] the calling worker.
-- All of these keys can be rebuilt from Postgres and the workers' own memory.
--
-- epoch        hash    id, born, server: begun anew when Redis restarts or is emptied
-- leases       zset    worker -> when it counts as dead
-- workers      hash    worker -> its last heartbeat (JSON)
-- held:WORKER  set     ids of the orders that the worker must fill; only it may buy their slots
-- inbox        list    reports on orders (JSON), oldest first
-- series       hash    series -> its votes, open orders and waiting questions (JSON)
-- progress     hash    job -> how far admission has come (JSON)
-- stopped      set     jobs whose orders must not be started
-- surplus      set     orders that no question waits for any more
-- turn         string  the token of the coordinator that holds the turn; it expires
-- again        string  set when a turn was asked for while another was held
-- news         channel published on when a turn has recorded results or a job has come to rest
-- pace         hash    MODEL:quiet, MODEL:requests, MODEL:tokens -> when each next allows a call

local prefix, worker = ARGV[1], ARGV[2]
local function key(name) return prefix .. name end

local clock = redis.call('TIME')
local now = tonumber(clock[1]) + tonumber(clock[2]) / 1e6

-- A snapshot that a restart brings back is older than Postgres, so each run of the server is a new epoch.
local function server()
  if prefix == 'embedded:' then return '' end
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and info:match('run_id:(%x+)') or ''
end

local function epoch()
  local found = redis.call('HMGET', key('epoch'), 'id', 'born', 'server')
  if found[3] == server() then return found[1], now - tonumber(found[2]) end
end
