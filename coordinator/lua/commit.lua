-- Applies a turn's writes at once, if the turn is still ours, and gives it up. Returns whether more is waiting.
-- After the token, each write is its number of words and then the words.
if redis.call('GET', key('turn')) ~= ARGV[3] then return false end

local at = 4
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call((unpack or table.unpack)(ARGV, at + 1, last))
  at = last + 1
end
redis.call('DEL', key('turn'))
return redis.call('EXISTS', key('inbox'), key('again'))
