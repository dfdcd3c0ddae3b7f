import { termOf } from "./words.ts";

/** Short and long spellings of one word. */
const SPELLINGS = `
  repo repository | dir directory folder | db database | config configuration | env environment
  doc documentation | org organization organisation | msg message | info information | img image
  auth authentication | app application | spec specification | param parameter | arg argument
  var variable | func function | pkg package | dep dependency | id identifier | stat statistic
  perf performance | js javascript | ts typescript | py python | k8s kubernetes | md markdown
  pr pull+request | mr merge+request | ci continuous+integration | cmd command | exec execute
  analyze analyse analysis | color colour | summary summarize summarise | email mail | admin administrator
  calc calculate | del delete | ls list | sync synchronize | prod production | dev development
  ppt pptx powerpoint | xls xlsx excel | postgres postgresql | login log+in sign+in | init initialize
  sql sqlite | sql postgresql | sql mysql | run+sql query | execute+sql query`;

/** Words of software work that often stand for one another. A word may have several senses. */
const SENSES = `
  create add new make insert generate 创建 添加 | create open submit post | init setup create start
  delete remove erase drop destroy purge discard clear forget 删除 | update edit modify change patch alter set 更新 修改
  get fetch retrieve read load obtain 获取 读取 | get show view display see inspect print | list enumerate show browse 列出 列表
  search find lookup look query locate grep discover 搜索 查询 查找 | write save store persist record put 保存 写入
  run execute invoke trigger launch start evaluate 运行 执行 | stop cancel abort kill terminate halt 停止 取消
  pause suspend | resume continue restore | move rename relocate transfer | copy duplicate clone fork 复制
  send post publish notify 发送 | upload attach import 上传 | download fetch export 下载 | merge combine join
  compare diff difference change | convert transform translate 转换 | check validate verify test lint
  undo revert reset rollback restore | enable activate toggle | disable deactivate toggle | close quit exit dismiss
  replace substitute overwrite | approve accept review | reject decline deny dismiss | subscribe watch follow
  deploy release publish ship | assign delegate | switch checkout select change | select choose pick
  navigate visit go open browse | click press tap | type fill enter input | wait sleep delay | scrape crawl extract
  calculate compute | count number total | sort order rank | reply respond answer comment | link connect associate relate
  analyze inspect audit examine | think reason reflect plan | schedule book | describe explain detail
  file document 文件 文档 | directory path 目录 | content text body 内容 | issue ticket bug 问题 | task todo job 任务
  user account member person profile 用户 | contact customer lead client | company organization business | team group
  comment note remark annotation 评论 | message chat conversation | label tag category | log history journal 日志 历史
  commit revision | version release revision | workflow pipeline ci build | error exception failure crash
  image picture photo screenshot 图片 | screenshot capture snapshot | chart graph plot diagram visualize 图表
  url link address uri | web internet online website site 网页 | page webpage website | tab window
  database sql 数据库 | row record entry item | column field property attribute | table sheet spreadsheet
  schema structure definition | node entity vertex | relation relationship edge link association connection
  setting configuration option preference | secret credential password token key | permission access role allow
  status state health progress | metadata information detail property | size dimension | metric statistic analytics
  time clock date 时间 日期 | timezone time+zone | event meeting appointment calendar | current now today present
  recent latest last newest | multiple many several batch bulk | all every entire whole full | tree hierarchy recursive
  vulnerability security advisory cve | alert warning notification | price cost quote billing | dialog popup modal prompt
  location place address coordinate | route direction | weather forecast 天气 | news headline article 新闻
  slide presentation deck powerpoint | command shell terminal bash | package library module dependency | code source script
  memory knowledge remember recall | mock fake stub simulate emulate | trend popular hot top | request call`;

/** A word that may be meant, or two that stand together, and how much a match on it counts. */
export interface Synonym {
  terms: string[];
  weight: number;
}

const SPELLING_WEIGHT = 0.95;
const SENSE_WEIGHT = 0.6;

let table: Map<string, Synonym[]> | undefined;

/** `terms` is one term, or the two of a phrase. */
export function synonymsOf(...terms: string[]): Synonym[] {
  table ??= buildTable();
  return table.get(terms.join("+")) ?? [];
}

function buildTable(): Map<string, Synonym[]> {
  const built = new Map<string, Synonym[]>();
  for (const group of [...groupsOf(SPELLINGS, SPELLING_WEIGHT), ...groupsOf(SENSES, SENSE_WEIGHT)]) {
    for (const member of group) {
      const key = member.terms.join("+");
      built.set(key, [...(built.get(key) ?? []), ...group.filter((other) => other !== member)]);
    }
  }
  return built;
}

function groupsOf(text: string, weight: number): Synonym[][] {
  return text
    .trim()
    .split(/\s*[|\n]\s*/)
    .map((group) => group.split(" ").map((member) => ({ terms: member.split("+").map(termOf), weight })));
}
